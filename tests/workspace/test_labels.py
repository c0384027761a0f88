import subprocess
import sys
import time

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from dbt_mass.cohort.case import Mark
from dbt_mass.imaging.box import Box
from dbt_mass.imaging.finding import Shape
from dbt_mass.imaging.scan import Scan
from dbt_mass.training.targets import UNKNOWN, mass_targets
from dbt_mass.workspace.as_dataset import labelled_cases
from dbt_mass.workspace.importing import import_path
from dbt_mass.workspace.label_values import MassLabel, RegionLabel, pack, unpack
from simulated_files import write_dataset

SUBMITTER = """
import itertools, sys
from dbt_mass.workspace.label_values import RegionLabel
from dbt_mass.workspace.store import Workspace
labels = Workspace(sys.argv[1]).labels
for n in itertools.count():
    print(labels.add(sys.argv[2], RegionLabel((bytes([n % 256]) * 9999,)), "Ana").id, n % 256, flush=True)
"""


@given(arrays(np.uint8, array_shapes(min_dims=3, max_dims=3, max_side=9), elements=st.integers(0, 2)))
def test_any_map_is_stored_exactly(values):
    scan = Scan.from_array(values)
    for kind in (MassLabel, RegionLabel):
        assert np.array_equal(unpack(pack(kind.of(scan))).values(scan).array(), values)


def test_slices_beside_an_outline_and_doubts_are_unknown(workspace, tmp_path):
    (case_id,) = import_path(workspace, write_dataset(tmp_path / "set", [{"seed": 1}], depth=5)).case_ids
    first, again, doubt = (Shape.of(np.ones((1, 9, 9), bool), x, 50, z) for x, z in ((20, 1), (21, 3), (80, 1)))
    workspace.labels.add(case_id, MassLabel((first, again), (doubt,)), "Ana")
    (case,) = labelled_cases(workspace, "mass", tmp_path / "masks", ["train"])
    targets = dict(mass_targets(case, case.scan()))
    assert [targets[z][54, 24] for z in range(5)] == [UNKNOWN, 1, UNKNOWN, 1, UNKNOWN]
    assert (targets[1][54, 84], targets[1][150, 84]) == (UNKNOWN, 0)
    assert [(mark.is_mass, mark.box.depth) for mark in case.marks] == [(True, 3), (False, 1)]


def test_a_kill_loses_no_acknowledged_label(workspace, noise, tmp_path):
    noise(tmp_path / "scan.png", 0)
    (case_id,) = import_path(workspace, tmp_path / "scan.png").case_ids
    for wait in (0.0, 0.013, 0.05):
        command = [sys.executable, "-c", SUBMITTER, workspace.folder, case_id]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            lines = [process.stdout.readline()]
            time.sleep(wait)
            process.kill()
            lines += [line for line in process.stdout if line.endswith("\n")]
        for version, n in (map(int, line.split()) for line in lines):
            assert workspace.labels.content(version).slices == (bytes([n]) * 9999,)


def test_outlining_one_box_leaves_the_other_a_mass():
    boxes = Mark(Box(2, 2, 10, 10)), Mark(Box(20, 20, 8, 8))
    before, scan = MassLabel(boxes=boxes), Scan.from_array(np.zeros((40, 40)))
    values = before.values(scan).array()
    values[0, 5:9, 5:9] = 1
    after = MassLabel.of(Scan.from_array(values)).after(before)
    assert (after.unsure, after.marks) == ((), (Mark(Box(5, 5, 4, 4), has_slice=True), boxes[1]))
