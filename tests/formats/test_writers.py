import nibabel
import nrrd
import numpy as np
import pytest
import SimpleITK
from hypothesis import given
from hypothesis import strategies as st
from nibabel.eulerangles import euler2mat

from dbt_mass import InputError, read
from dbt_mass.formats.nifti_writer import write_nifti
from dbt_mass.formats.nrrd_writer import nrrd_pieces
from dbt_mass.imaging.scan import Scan, Spacing

PIXELS = np.arange(24).reshape(2, 3, 4)
ANGLES = st.integers(-12, 12).map(lambda steps: steps * np.pi / 12)
WRITERS = {
    "a.nii.gz": write_nifti,
    "raw.nrrd": lambda scan, path: path.write_bytes(b"".join(nrrd_pieces(scan, compress=False))),
    "packed.nrrd": lambda scan, path: path.write_bytes(b"".join(nrrd_pieces(scan, compress=True))),
}


@pytest.fixture(params=WRITERS)
def written(request, tmp_path):
    """A scan as ITK reads it back."""

    def write_and_read(scan):
        WRITERS[request.param](scan, path := tmp_path / request.param)
        return SimpleITK.ReadImage(path)

    return write_and_read


@given(angles=st.tuples(ANGLES, ANGLES, ANGLES), mirror=st.sampled_from([-1, 1]))
def test_both_accounts_of_the_geometry_agree_with_the_scan(angles, mirror, tmp_path_factory):
    affine = nibabel.affines.from_matvec(euler2mat(*angles) * (0.1, 0.2, mirror), (5, -6, 7))
    path = tmp_path_factory.getbasetemp() / "turned.nii.gz"
    write_nifti(Scan("a", PIXELS.shape, lambda z, _: PIXELS[z], Spacing(0.1, 0.2, 1), affine), path)
    header = nibabel.load(path).header
    assert header.get_sform() == pytest.approx(affine, abs=1e-6)
    assert header.get_qform() == pytest.approx(affine, abs=1e-3)
    assert header.get_xyzt_units()[0] == "mm"


@pytest.mark.parametrize("dtype", ["?", "u1", "i2", ">u2", "f2", "f4", "f8"])
def test_any_scans_values_are_kept(dtype, written):
    pixels = PIXELS.astype(dtype)
    assert np.array_equal(SimpleITK.GetArrayFromImage(written(Scan.from_array(pixels))), pixels)


def test_a_deeper_slice_is_refused_and_not_cut_to_the_first_ones_bits(written):
    slices = np.uint8([[1, 2]]), np.uint16([[1, 300]])
    with pytest.raises(InputError, match="differ in bit depth"):
        written(Scan("a", (2, 1, 2), lambda z, _: slices[z]))


@pytest.mark.parametrize("spacings", [(1, 0.1, 0.2), (0.1, 1, 0.2), (0.1, 0.2, 1)])
def test_a_source_with_only_a_spacing_keeps_it_along_each_axis(spacings, written, tmp_path):
    nrrd.write(str(tmp_path / "source.nrrd"), PIXELS, {"spacings": spacings})
    copy = written(read(tmp_path / "source.nrrd"))
    assert copy.GetSpacing() == pytest.approx(spacings)
    assert np.array_equal(SimpleITK.GetArrayFromImage(copy), PIXELS.T)
