import numpy as np
import pytest

from dbt_mass import InputError, read
from dbt_mass.cohort.phantom import Phantom
from measure_inputs import differences
from simulated_damage import FILES
from simulated_forms import FLAT, VOLUMES


@pytest.mark.parametrize(("depth", "forms"), [(1, FLAT), (5, VOLUMES)], ids=["flat", "volume"])
def test_one_scan_in_every_form_gives_the_same_findings(depth, forms, tmp_path):
    pixels = (Phantom(seed=4, shape=(depth, 400, 300)).scan.array() // 4).astype(np.uint8).squeeze()
    assert [row for row in differences(pixels, forms, tmp_path) if row[1] or row[2] > 0.002] == []


@pytest.mark.parametrize("name", FILES)
def test_damaged_and_oversized_files_are_refused_with_their_cause(name, tmp_path):
    write, cause = FILES[name]
    write(tmp_path / name)
    with pytest.raises(InputError, match=cause):
        read(tmp_path / name).array()
