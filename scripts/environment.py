"""Makes or repairs `.venv`. Uses the standard library only, because it runs before anything is installed."""

import contextlib
import hashlib
import os
import sqlite3
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PROGRAMS = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = PROGRAMS / ("python.exe" if os.name == "nt" else "python")
LOCK = ROOT / ".venv.lock"
INSTALLING = VENV / "installing"  # Present while pip runs, so a later start knows that it was cut short.


def prepare(*requirements: str) -> None:
    """Installs each requirements file, then the project, unless that very content is installed already."""
    if sys.version_info[:2] not in ((3, 11), (3, 12)):
        sys.exit(f"dbt-mass needs Python 3.11 or 3.12, and this is {sys.version.split()[0]}.")
    # SQLite is the standard library's one portable file lock. A second start waits, and does not undo the first.
    with contextlib.closing(sqlite3.connect(LOCK, timeout=3600)) as lock:
        lock.execute("BEGIN EXCLUSIVE")
        _set_up(requirements)


def _set_up(requirements: tuple[str, ...]) -> None:
    if INSTALLING.exists() or not _works():
        # pip leaves a half-copied package looking installed, so only a fresh start is sure to mend it.
        say("Repairing an unfinished .venv" if VENV.exists() else "Making .venv")
        try:
            venv.create(VENV, clear=True, symlinks=os.name != "nt", with_pip=True)
        except (OSError, subprocess.CalledProcessError) as error:
            sys.exit(f"Could not make .venv: {error}\nOn Debian or Ubuntu, install python3-venv first.")
    for name in requirements:
        _install(name, "the first time takes some minutes and up to 8 GB", "--requirement", name)
    _install("pyproject.toml", "dbt-mass itself", "--editable", ".")


def say(message: str) -> None:
    print(f"==> {message}", file=sys.stderr, flush=True)


def _works() -> bool:
    """False too if the checkout has moved, since the programs in `.venv` hold its old path."""
    stamp = VENV / "pyproject.toml.installed"
    if not PYTHON.exists() or (stamp.exists() and not stamp.read_text(encoding="utf-8").endswith(f" {ROOT}")):
        return False
    return stamp.exists() or subprocess.run([PYTHON, "-m", "pip", "--version"], capture_output=True).returncode == 0


def _install(file: str, note: str, *arguments: str) -> None:
    stamp = VENV / f"{file}.installed"
    content = f"{hashlib.sha256((ROOT / file).read_bytes()).hexdigest()} {ROOT}"
    if stamp.exists() and stamp.read_text(encoding="utf-8") == content:
        return
    say(f"Installing {file} ({note})")
    INSTALLING.touch()
    # The requirements are complete and pinned, so pip has nothing to resolve.
    command = [str(PYTHON), "-m", "pip", "install", "--no-deps", "--disable-pip-version-check", *arguments]
    try:
        status = subprocess.run(command, cwd=ROOT, stdout=sys.stderr).returncode
    except KeyboardInterrupt:
        status = -1
    if status >= 0:  # pip ended by itself, perhaps for want of a network, and what was installed is sound.
        INSTALLING.unlink()
    if status:
        sys.exit("The install did not finish. Run the same command again to repair it.")
    stamp.write_text(content, encoding="utf-8")
