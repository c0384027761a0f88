"""The real set-up script, with real pip, on a stand-in project that needs no download."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

BACKEND = "import shutil\ndef build_editable(folder, *_, **__):\n    return shutil.copy({0!r}, folder) and {0!r}\n"
WHEEL = "dbt_mass-1-py3-none-any.whl"


def test_start_installs_once_and_repairs_an_interrupted_install(tmp_path):
    root = tmp_path / "a clone"
    shutil.copytree(Path(__file__).parents[2] / "scripts", root / "scripts")
    shutil.copy(Path(__file__).parents[2] / ".python-version", root)
    with zipfile.ZipFile(root / WHEEL, "w") as wheel:
        wheel.writestr("dbt_mass.py", "import sys; print('ran', *sys.argv[1:])")
        wheel.writestr("dbt_mass-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: dbt-mass\nVersion: 1\n")
        wheel.writestr("dbt_mass-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("dbt_mass-1.dist-info/RECORD", "")
    (root / "backend.py").write_text(BACKEND.format(WHEEL))
    (root / "pyproject.toml").write_text(
        '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    )

    def start(*arguments):
        return subprocess.run(
            [sys.executable, root / "scripts/start.py", *arguments], capture_output=True, text=True, cwd=tmp_path
        )

    (root / "requirements-monai-label.txt").write_text("")
    (root / "requirements.txt").write_text("./missing-1-py3-none-any.whl\n")
    failed = start()
    assert (failed.returncode, "Run the same command again" in failed.stderr) == (1, True)
    (root / "requirements.txt").write_text("")
    assert not (root / ".venv/installing").exists()  # A failed download is no reason to start afresh.
    (root / ".venv/installing").touch()  # As a kill during pip leaves it.
    (root / ".venv/half-copied").touch()
    repaired = start()
    assert not (root / ".venv/half-copied").exists()
    assert (repaired.stdout.strip(), "Remaking" in repaired.stderr) == ("ran serve", True)
    again = start("segment", "a b")
    assert (again.stdout.strip(), again.stderr) == ("ran segment a b", "")
    settings = root / ".venv/pyvenv.cfg"
    settings.write_text(settings.read_text().replace(" = 3.", " = 2."))  # As an older Python left it.
    assert "Remaking" in start().stderr
    (root / ".python-version").write_text("3.99\n")
    refused = start()
    assert (refused.returncode, "needs Python 3.99" in refused.stderr) == (1, True)
    assert (root / ".venv/pyproject.toml.installed").exists()
