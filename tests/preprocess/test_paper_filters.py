import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from dbt_mass.preprocess import lai2020, zhou2022


def test_top_hat_keeps_what_is_narrower_than_the_disc():
    image = np.full((30, 30), 2, np.float32)
    image[4:7, 4:7] = 7  # too narrow for the disc: stays, as 7 - 2
    image[15:] = 5  # wide enough: goes
    expected = np.zeros_like(image)
    expected[4:7, 4:7] = 5
    assert (lai2020.top_hat(image, 1, 3) == expected).all()


def test_top_hat_closes_first_and_never_goes_negative():
    stripes = np.tile(np.float32([4, 1]), (20, 10))[:, :19]
    # Closing fills the dark stripes to 4 and opening leaves that, so min(4, I) = I and nothing remains.
    # A plain top-hat would keep 3 on every bright stripe.
    assert not lai2020.top_hat(stripes, 1, 3).any()


def test_a_large_disc_gives_nearly_the_exact_top_hat():
    y, x = np.mgrid[:200, :200]
    blob = (np.hypot(x - 100, y - 100) < 15).astype(np.float32)
    np.testing.assert_allclose(lai2020.top_hat(0.3 + blob, 1, 40), blob, atol=1e-5)


def test_thinning_by_hand():
    # (3, 4) is exactly 5 from the first point and goes. (6, 8) is 10 away and stays, and removes (6, 10).
    points = np.array([(0, 0), (3, 4), (6, 8), (6, 10), (20, 0)])
    assert lai2020.thin(points, 5).tolist() == [[0, 0], [6, 8], [20, 0]]


@given(arrays(int, (12, 2), elements=st.integers(0, 30)))
def test_thinned_points_are_apart_and_cover_the_rest(points):
    kept = lai2020.thin(points, 5)
    assert (np.linalg.norm(kept[:, None] - kept, axis=2) + 99 * np.eye(len(kept)) > 5).all()
    assert (np.linalg.norm(points[:, None] - kept, axis=2).min(axis=1) <= 5).all()


def test_constraint_matrix_by_hand():
    matrix = lai2020.constraint_matrix((40, 60), np.array([(10, 20), (50, 20)]), sigma=5)
    # On a centre, one sigma away (3-4-5), and two sigmas away.
    assert [matrix[20, 10], matrix[24, 13], matrix[20, 40]] == pytest.approx([1, np.exp(-0.5), np.exp(-2)], abs=1e-5)


def test_centres_come_from_the_image_brightest_first():
    y, x = np.mgrid[:80, :80]
    image = sum(height * np.exp(-((x - a) ** 2 + (y - b) ** 2) / 30) for a, b, height in ((20, 60, 1), (55, 15, 2)))
    assert lai2020.candidate_centres(image.astype(np.float32), pixel_mm=1, most=5).tolist() == [[55, 15], [20, 60]]


def test_median_removes_a_scratch():
    image = np.full((9, 9), 0.5, np.float32)
    image[4] = 0
    assert (zhou2022.median(image) == 0.5).all()


def test_clahe_clips_as_matlab_does():
    # Tiles of 64 x 64, half at level 100 and half at 101. MATLAB caps a bin at 16 + 0.01 * (4096 - 16) = 57 and
    # spreads the excess, 15.6 a bin, so the levels end (57 + 15.6) / 4096 * 255 = 4.5 apart.
    # OpenCV's own 0.01 would leave them 1 apart.
    image = np.tile(np.float32([100, 101]) / 255, (512, 256))
    low, high = zhou2022.clahe(image)[256, 256:258] * 255
    assert high - low == pytest.approx(4.5, abs=0.6)
