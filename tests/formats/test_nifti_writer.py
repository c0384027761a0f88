import nibabel
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nibabel.eulerangles import euler2mat

from dbt_mass.formats.nifti_writer import write_nifti
from dbt_mass.imaging.scan import Scan, Spacing

PIXELS = np.arange(24).reshape(2, 3, 4)
ANGLES = st.integers(-12, 12).map(lambda steps: steps * np.pi / 12)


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
def test_any_scans_values_are_kept(dtype, tmp_path):
    write_nifti(Scan.from_array(PIXELS.astype(dtype)), tmp_path / "a.nii.gz")
    assert (PIXELS.astype(dtype) == np.asarray(nibabel.load(tmp_path / "a.nii.gz").dataobj).T).all()
