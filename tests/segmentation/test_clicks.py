import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import ndimage

from dbt_mass.errors import InputError
from dbt_mass.evaluation.overlap import Confusion
from dbt_mass.imaging.finding import drawn
from dbt_mass.imaging.scan import Scan
from dbt_mass.segmentation.clicks import Clicker
from dbt_mass.segmentation.shapes import deepest, shapes_in


@pytest.fixture(scope="module")
def clicker(phantom):
    return Clicker(phantom.scan)


@pytest.fixture(scope="module")
def points(phantom):
    return [(mass.x, mass.y, mass.z) for mass in phantom.masses]


@given(arrays(bool, array_shapes(min_dims=3, max_dims=3, max_side=8)))
def test_shapes_are_the_connected_parts(mask):
    scan, touching = Scan.from_array(mask), np.zeros((3, 3, 3))
    touching[1] = touching[:, 1, 1] = 1
    shapes = shapes_in(scan)
    assert len(shapes) == ndimage.label(mask, touching)[1]
    assert np.array_equal(drawn(shapes, scan).array(), mask)
    assert all(mask[deepest(shape)[::-1]] for shape in shapes)


def test_one_click_outlines_a_mass_through_depth(clicker, phantom, points):
    shapes = clicker.apply([], points)
    assert len(shapes) == 2
    for shape, (*_, z) in zip(shapes, points, strict=True):
        assert 3 <= shape.box.depth < phantom.scan.depth
        assert z in shape.box.slices
    found, truth = drawn(shapes, phantom.scan).array() > 0, phantom.mass_mask.array() > 0
    assert all(Confusion.of(found[z], truth[z]).dice > 0.6 for *_, z in points)


def test_other_masses_stay_and_one_can_be_removed(clicker, points):
    (first,) = clicker.apply([], points[:1])
    kept, second = clicker.apply([first], points[1:])
    assert kept == first
    assert clicker.apply([first, second], remove=[deepest(first)]) == [second]


def test_further_clicks_are_obeyed(clicker, phantom, points):
    (shape,), (x, y, z) = clicker.apply([], points[:1]), points[0]
    before = drawn([shape], phantom.scan).array()
    row = np.flatnonzero(before[z, y])
    outside, rim = (int(row[-1]) + 4, y, z), (int(row[0]) + 1, y, z)
    for masses, first in (([], points[:1]), ([shape], [])):
        (grown,), (trimmed,) = clicker.apply(masses, [*first, outside]), clicker.apply(masses, first, [rim])
        grown, trimmed = (drawn([one], phantom.scan).array() for one in (grown, trimmed))
        assert (grown[outside[::-1]], trimmed[rim[::-1]], trimmed[z, y, x]) == (1, 0, 1)
    assert (trimmed <= before).all()
    assert (before <= grown).all()


def test_a_removing_click_on_another_slice_ends_the_mass_there(clicker, points):
    x, y, z = points[0]
    (shape,) = clicker.apply([], [(x, y, z)], [(x, y, z + 1)])
    assert shape.box.slices[-1] == z


@pytest.mark.parametrize("turn", [np.fliplr, np.transpose])
def test_a_turned_image_gives_the_turned_outline(flat, turn):
    pixels, marker = flat.scan.slice(), np.zeros(flat.scan.shape[1:])
    marker[flat.masses[0].y, flat.masses[0].x] = 1

    def outline(image, where):
        scan, (y, x) = Scan.from_array(image), np.argwhere(where)[0].tolist()
        return drawn(Clicker(scan).apply([], [(x, y, 0)]), scan).slice() > 0

    assert Confusion.of(turn(outline(pixels, marker)), outline(turn(pixels), turn(marker))).dice > 0.97


def test_bad_clicks_are_refused(clicker, points):
    for add, cause in (([(0, 0, 99)], "outside the scan"), (points * 51, "over 100")):
        with pytest.raises(InputError, match=cause):
            clicker.apply([], add)
