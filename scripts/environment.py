"""Makes or repairs `.venv`. Uses the standard library only, because it runs before anything is installed."""

import contextlib
import hashlib
import os
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PROGRAMS = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = PROGRAMS / ("python.exe" if os.name == "nt" else "python")
VERSION = (ROOT / ".python-version").read_text(encoding="utf-8").strip()
REQUIREMENTS = ("requirements.txt", "requirements-monai-label.txt")
LOCK = ROOT / ".venv.lock"
INSTALLING = VENV / "installing"  # Present while pip runs, so a later start knows that it was cut short.


def prepare(*extra: str) -> None:
    """Installs each requirements file, then the project, unless that very content is installed already."""
    # SQLite is the standard library's one portable file lock. A second start waits, and does not undo the first.
    with contextlib.closing(sqlite3.connect(LOCK, timeout=3600)) as lock:
        lock.execute("BEGIN EXCLUSIVE")
        _set_up((*REQUIREMENTS, *extra))


def _set_up(requirements: tuple[str, ...]) -> None:
    if INSTALLING.exists() or not _works():
        # pip leaves a half-copied package looking installed, so only a fresh start is sure to mend it.
        command = [*_interpreter(), "-m", "venv", "--clear", str(VENV)]
        say("Remaking an unfinished or outdated .venv" if VENV.exists() else "Making .venv")
        if subprocess.call(command, cwd=ROOT, stdout=sys.stderr):
            sys.exit(f"Could not make .venv. On Debian or Ubuntu, install python{VERSION}-venv first.")
    for name in requirements:
        _install(name, "the first time takes some minutes and up to 10 GB in all", "--requirement", name)
    _install("pyproject.toml", "dbt-mass itself", "--editable", ".")


def say(message: str) -> None:
    print(f"==> {message}", file=sys.stderr, flush=True)


def _interpreter() -> list[str]:
    """The command for the Python that the project needs, which need not be the one that started it."""
    if sys.version.startswith(f"{VERSION}."):
        return [sys.executable]
    for command in ([f"python{VERSION}"], ["py", f"-{VERSION}"]):
        if shutil.which(command[0]) and subprocess.run([*command, "-V"], cwd=ROOT, capture_output=True).returncode == 0:
            return command
    sys.exit(f"dbt-mass needs Python {VERSION}, and this is {sys.version.split()[0]}. Install it, and try again.")


def _works() -> bool:
    """False too if another Python made it, or the checkout has moved, since its programs hold the old path."""
    settings = VENV / "pyvenv.cfg"
    if not settings.exists() or f" = {VERSION}." not in settings.read_text(encoding="utf-8"):
        return False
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
