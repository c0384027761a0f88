import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from dbt_mass.imaging.finding import Shape, drawn
from dbt_mass.imaging.scan import Scan
from dbt_mass_webui.draft import Draft, Item, stroke_shape

SCAN = Scan.from_array(np.zeros((4, 40, 30)))
STROKES = st.tuples(
    st.booleans(),
    st.lists(st.tuples(st.floats(-9, 39), st.floats(-9, 49)), min_size=1, max_size=3),
    st.floats(0.2, 9),
    st.integers(0, 3),
)


@given(st.lists(STROKES, max_size=6))
def test_a_brush_changes_just_the_pixels_under_it(strokes):
    rejected = Item(Shape.of(np.ones((2, 9, 9), bool), 15, 20, 1), "rejected")
    draft = Draft((Item(Shape.of(np.ones((3, 12, 10), bool), 4, 6, 0)), rejected))
    expected = draft.label().values(SCAN).array()
    for paints, points, radius, z in strokes:
        if stroke := stroke_shape(np.ravel(points), radius, z, SCAN):
            draft = draft.painted(stroke) if paints else draft.erased(stroke)
            expected[drawn([stroke], SCAN).array() > 0] = paints
    assert np.array_equal(draft.label().values(SCAN).array(), expected)
    assert rejected in draft.items


def test_a_mass_painted_on_neighbouring_slices_is_one_mass():
    draft = Draft(())
    for x, z in ((10, 0), (11, 1), (25, 1), (10, 3)):
        draft = draft.painted(stroke_shape([x, 20], 3, z, SCAN))
    assert [(shape.box.z, shape.box.depth) for shape in draft.label().masses] == [(0, 2), (1, 1), (3, 1)]
