import subprocess
import sys
from pathlib import Path

from dbt_mass.formats.scratch import scratch_folder

LEAVE_ONE = """
import pathlib, sys
from dbt_mass.formats.scratch import scratch_folder
print(scratch_folder(pathlib.Path(sys.argv[1]), ".work"))
"""


def test_only_a_dead_processs_folder_is_removed(tmp_path):
    live, elsewhere = scratch_folder(tmp_path, ".work"), tmp_path / ".work-another-999999999-0"
    elsewhere.mkdir()
    dead = Path(subprocess.check_output([sys.executable, "-c", LEAVE_ONE, tmp_path], text=True).strip())
    (dead / "scan.dcm").touch()
    new = scratch_folder(tmp_path, ".work")
    assert set(tmp_path.iterdir()) == {live, elsewhere, new}
