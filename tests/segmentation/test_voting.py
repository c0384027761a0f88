import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from dbt_mass.imaging.box import Box
from dbt_mass.segmentation.voting import patch_grid, vote

grids = arrays(float, (7, 7), elements=st.floats(0, 1).filter(lambda p: abs(p - 0.5) > 1e-6))


def test_the_four_schemes_by_hand():
    patches = np.array([[0.9, 0.8, 0.2], [0.7, 0.3, 0.2], [0.2, 0.2, 0.6]])
    # Mass: 4 votes and 3 neighbouring pairs. Other: 5 votes and 7 pairs.
    expected = {"majority": 4 / 9, "max-probability": 0.9 / 1.7, "sum-probability": 4.1 / 9, "connectivity": 12 / 47}
    assert vote(patches) == pytest.approx(expected)


def test_connectivity_prefers_votes_that_touch():
    together, apart = np.zeros((2, 7, 7))
    together[:3, :3] = apart[:6:2, :6:2] = 1
    assert vote(together)["majority"] == vote(apart)["majority"]
    assert vote(together)["connectivity"] > vote(apart)["connectivity"] == 0


@given(grids)
def test_shares_ignore_orientation_and_the_two_classes_add_up(patches):
    shares = vote(patches)
    assert all(0 <= share <= 1 for share in shares.values())
    assert vote(patches.T[::-1]) == pytest.approx(shares)
    assert vote(1 - patches) == pytest.approx({scheme: 1 - share for scheme, share in shares.items()})


@pytest.mark.parametrize("corner", [0, 30, 72])
def test_the_grid_reaches_past_the_candidate_even_at_the_edge(corner):
    probability, box = np.zeros((100, 100), np.float32), Box(corner, corner, 28, 28)
    probability[box.plane] = 1
    assert vote(patch_grid(probability, box))["sum-probability"] == pytest.approx(1 / 1.5**2, abs=1e-5)
