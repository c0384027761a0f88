import nibabel
import numpy as np
import pytest
import tifffile
from PIL import Image

from dbt_mass import InputError, Scan, read
from dbt_mass.cohort.labels import read_mass_mask, read_region_mask

MASK = np.zeros((40, 30), np.uint8)
MASK[5:18, 9:21] = 1
REGIONS = MASK + 2 * np.roll(MASK, 15, axis=0)
SCAN = Scan.from_array(MASK)
WHITE_FIRST = np.full((3, 256), 65535, np.uint16)


def palette(path):
    image = Image.fromarray(MASK).convert("P")
    image.putpalette([255, 255, 255, 0, 0, 0])
    image.save(path)


WRITERS = {
    "ones.png": lambda path: Image.fromarray(MASK).save(path),
    "bits.png": lambda path: Image.fromarray(MASK > 0).save(path),
    "palette.png": palette,
    "faint-blue.png": lambda path: Image.fromarray(np.dstack([0 * MASK, 0 * MASK, MASK])).save(path),
    "black-layer.png": lambda path: Image.fromarray(np.dstack([0 * MASK] * 3 + [255 * MASK])).save(path),
    "opaque.png": lambda path: Image.fromarray(255 * MASK).convert("RGBA").save(path),
    "lossy.jpg": lambda path: Image.fromarray(255 * MASK).save(path),
    "bits.tif": lambda path: tifffile.imwrite(path, MASK > 0),
    "palette.tif": lambda path: tifffile.imwrite(path, MASK, photometric="palette", colormap=WHITE_FIRST),
}


@pytest.mark.parametrize("name", WRITERS)
def test_masks_as_tools_save_them(name, tmp_path):
    WRITERS[name](tmp_path / name)
    assert (read_mass_mask(tmp_path / name, SCAN).slice() == MASK).all()


@pytest.mark.parametrize("most", [2, 3, 255, 1023])
def test_an_ascii_pgm_keeps_its_regions(most, tmp_path):
    (path := tmp_path / "a.pgm").write_text(f"P2 30 40 {most}\n" + " ".join(map(str, REGIONS.ravel())))
    assert (read_region_mask(path, SCAN).slice() == REGIONS).all()


@pytest.mark.parametrize("options", [{}, {"optimize": False}, {"transparency": 0, "disposal": 2}])
@pytest.mark.parametrize("background", [0, 255])
def test_every_frame_of_a_coloured_gif_keeps_its_regions(background, options, tmp_path):
    volume = np.stack([REGIONS, REGIONS[::-1], MASK, 0 * MASK, 2 * MASK])
    frames = [Image.fromarray(plane) for plane in volume]
    for frame in frames:
        frame.putpalette([background] * 3 + [255, 0, 0, 0, 255, 0])
    frames[0].save(path := tmp_path / "a.gif", save_all=True, append_images=frames[1:], **options)
    assert (read_region_mask(path, Scan.from_array(volume)).array() == volume).all()


def test_a_grey_gif_keeps_regions_that_its_writer_renumbered(tmp_path):
    Image.fromarray(2 * MASK).save(path := tmp_path / "a.gif")
    assert (read_region_mask(path, SCAN).slice() == 2 * MASK).all()


def test_values_that_cannot_be_labels_are_refused(tmp_path):
    Image.fromarray(MASK + 2).save(tmp_path / "a.png")
    with pytest.raises(InputError, match="whole image"):
        read_mass_mask(tmp_path / "a.png", SCAN).slice()
    with pytest.raises(InputError, match="may hold only"):
        read_region_mask(tmp_path / "a.png", SCAN).slice()


def test_a_reoriented_nifti_mask_is_refused(tmp_path):
    image = nibabel.Nifti1Image(np.dstack([MASK.T] * 3), np.diag([-0.1, -0.1, 1, 1]))
    nibabel.save(image, tmp_path / "same.nii")
    nibabel.save(nibabel.as_closest_canonical(image), tmp_path / "turned.nii")
    scan = read(tmp_path / "same.nii")
    assert (read_mass_mask(tmp_path / "same.nii", scan).slice() == MASK).all()
    with pytest.raises(InputError, match="flipped or turned"):
        read_mass_mask(tmp_path / "turned.nii", scan)
