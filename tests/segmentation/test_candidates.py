import numpy as np
import pytest

from dbt_mass import Scan, Spacing
from dbt_mass.imaging.finding import Shape
from dbt_mass.models.recipes import RECIPES
from dbt_mass.segmentation.candidates import find_candidates, smooth_in_depth
from dbt_mass.segmentation.cleaning import clean
from dbt_mass.segmentation.measure import measure


def hill(z, y, x, height=0.9, depth=4):
    zs, ys, xs = np.ogrid[:60, :40, :40]
    return (height * np.exp(-(((zs - z) / depth) ** 2) - ((ys - y) ** 2 + (xs - x) ** 2) / 20)).astype(np.float32)


def found(probability):
    candidates = find_candidates(smooth_in_depth(probability, 1), cell_mm=1.4, slice_mm=1)
    return [(c.best_slice, *c.box.centre) for c in candidates]


def test_a_mass_that_flickers_through_depth_is_one_candidate():
    probability = hill(30, 20, 20, depth=9)
    probability[[26, 27, 33, 34]] = 0
    ((best, *centre),) = found(probability)
    assert best == pytest.approx(30, abs=1)
    assert centre == [20.5, 20.5]


def test_masses_apart_in_depth_or_in_the_plane_stay_apart():
    probability = hill(10, 10, 10) + hill(48, 10, 10, 0.7) + hill(10, 30, 28, 0.5)
    assert found(probability) == [(10, 10.5, 10.5), (48, 10.5, 10.5), (10, 28.5, 30.5)]


def test_the_paper_drops_clusters_under_50_voxels():
    cleaning, mask = RECIPES["lai2020"].cleaning, np.zeros((2, 9, 9), bool)
    mask[:, 2:7, 2:7] = True
    assert clean(mask, cleaning, 0.1).sum() == 50 - 8  # The median takes each slice's four corners.
    mask[0, 2, 2] = False
    assert clean(mask, cleaning, 0.1) is None


def test_the_default_limit_is_in_millimetres():
    mask = np.pad(np.ones((1, 8, 8), bool), ((0, 0), (2, 2), (2, 2)))
    assert clean(mask, RECIPES["default"].cleaning, 0.2) is None
    assert clean(mask, RECIPES["default"].cleaning, 0.4) is not None


def test_sizes_by_hand():
    shape, pixels = Shape.of(np.ones((3, 4, 9), bool)), np.zeros((3, 9, 9))
    size = measure(shape, 1, Scan.from_array(pixels, Spacing(0.5, 1, 2)))
    # Corner centres are 4 mm by 3 mm apart, and the end pixels add half a millimetre.
    assert (size.diameter_mm, size.area_mm2, size.volume_mm3) == (5.5, 18, 108)
    assert measure(shape, 1, Scan.from_array(pixels, Spacing(0.5, 1))).volume_mm3 is None
    assert measure(shape, 1, Scan.from_array(pixels)).diameter_mm is None
