import numpy as np
import pytest

from dbt_mass.imaging.scan import Scan
from dbt_mass_webui.view import View


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int16", "float32"])
def test_the_browser_gets_every_grey_level(dtype):
    pixels = np.random.default_rng(0).integers(0, 2**16, (30, 20)).astype(dtype)
    sent = View(Scan.from_array(pixels)).pixels(0, 30)
    width, height, low, step = np.frombuffer(sent[:16], "<f4")
    values = low + step * np.frombuffer(sent[16:], "<u2").reshape(int(height), int(width))
    assert np.abs(values - pixels).max() <= 0.51
