import numpy as np
import pytest
from PIL import Image

from dbt_mass.imaging.finding import Shape
from dbt_mass.workspace.label_values import MassLabel
from dbt_mass.workspace.store import Workspace


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path / "workspace", create=True)


@pytest.fixture
def noise():
    """Writes a small image whose pixels depend on the seed alone."""

    def write(path, seed):
        path.parent.mkdir(parents=True, exist_ok=True)
        pixels = np.random.default_rng(seed).integers(1, 1000, (40, 30), np.uint16)
        Image.fromarray(pixels).save(path)
        return pixels

    return write


@pytest.fixture
def square():
    return lambda side=4, at=2: MassLabel((Shape.of(np.ones((1, side, side), bool), at, at),))
