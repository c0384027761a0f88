import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from dbt_mass import InputError, Scan, Spacing
from dbt_mass.imaging.box import Box
from dbt_mass.imaging.finding import Shape
from dbt_mass.imaging.orientation import Orientation

masks = arrays(bool, array_shapes(min_dims=3, max_dims=3, max_side=11)).filter(np.any)
sides = st.integers(1, 300)


@given(masks)
def test_a_shape_gives_back_its_mask(mask):
    shape = Shape.of(mask)
    restored = np.zeros_like(mask)
    for z in shape.box.slices:
        restored[z][shape.box.plane] = shape.on(z)
    assert (restored == mask).all()
    assert Box.around(mask[shape.box.index]) == shape.box.moved(-shape.box.x, -shape.box.y, -shape.box.z)


@given(masks, sides, sides)
def test_rescaling_stays_inside_and_commutes_with_mirroring(mask, height, width):
    box = Box.around(mask)
    scaled = box.rescaled(mask.shape, (height, width))
    assert scaled.grown(0, (height, width)) == scaled
    mirrored = Box.around(mask[..., ::-1]).rescaled(mask.shape, (height, width))
    assert (mirrored.x, mirrored.width) == (width - scaled.x - scaled.width, scaled.width)


@given(masks, st.booleans(), st.booleans())
def test_pixels_and_points_turn_back_alike(mask, transposed, mirrored):
    orientation = Orientation(transposed, mirrored)
    turned = orientation.apply(mask[0])
    assert (orientation.undo(turned) == mask[0]).all()
    points = orientation.undo_points(np.argwhere(turned)[:, ::-1], turned.shape[1])
    assert sorted(points[:, ::-1].tolist()) == np.argwhere(mask[0]).tolist()


@pytest.mark.parametrize("value", [0, -0.1, float("nan"), float("inf")])
def test_spacing_must_be_positive(value):
    with pytest.raises(InputError, match="positive"):
        Spacing(0.1, value)


def test_a_given_pixel_size_keeps_the_files_slice_distance():
    scan = Scan.from_array(np.zeros((2, 4, 4)), Spacing(0.1, 0.1, 0.5))
    assert scan.with_spacing(Spacing(0.2, 0.2)).spacing == Spacing(0.2, 0.2, 0.5)


def test_a_colour_array_is_not_taken_for_a_thin_volume():
    with pytest.raises(InputError, match="channels last"):
        Scan.from_array(np.zeros((40, 30, 3)))
    assert Scan.from_array(np.zeros((3, 40, 30))).depth == 3


@pytest.mark.parametrize("shape", [(1, 20_000, 20_000), (5_000, 10, 10)])
def test_oversized_scans_are_refused_before_decoding(shape):
    with pytest.raises(InputError, match="over the limit"):
        Scan("big", shape, decode=None)
