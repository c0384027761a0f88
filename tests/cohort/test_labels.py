import nibabel
import numpy as np
import pytest
import tifffile
from PIL import Image

from dbt_mass import InputError, Scan, read
from dbt_mass.cohort.labels import read_mass_mask, read_region_mask

MASK = np.zeros((40, 30), np.uint8)
MASK[5:18, 9:21] = 1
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
