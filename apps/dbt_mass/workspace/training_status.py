"""How the one training of a workspace stands. Its process writes that to a file, and holds a lock while it lives."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Literal

import filelock
import msgspec

from dbt_mass.errors import InputError, one_line
from dbt_mass.formats.atomic import write_bytes
from dbt_mass.models.recipe import Schedule
from dbt_mass.workspace.database import now
from dbt_mass.workspace.store import Workspace
from dbt_mass.workspace.training_plan import Request

TRAINING = "training"
LINES_KEPT = 20


class Status(msgspec.Struct):
    """A run that was `interrupted` resumes with the next server, and one that was `stopped` when asked for again."""

    request: Request
    state: Literal["running", "done", "failed", "stopped", "interrupted"] = "running"
    started: str = msgspec.field(default_factory=now)
    ended: str | None = None
    epochs: int = 1
    share_done: float = 0.0
    lines: list[str] = msgspec.field(default_factory=lambda: ["Starting."])
    version: str | None = None
    promoted: bool = False
    merit: float = 0.0


def read_status(workspace: Workspace) -> Status | None:
    try:
        return msgspec.json.decode((workspace.folder / TRAINING / "status.json").read_bytes(), type=Status)
    except FileNotFoundError, msgspec.DecodeError:  # A power cut can leave it empty.
        return None


def write_status(workspace: Workspace, status: Status) -> None:
    (workspace.folder / TRAINING).mkdir(exist_ok=True)
    write_bytes(workspace.folder / TRAINING / "status.json", msgspec.json.encode(status))


def is_locked(workspace: Workspace) -> bool:
    try:
        with _lock(workspace).acquire(timeout=0):
            return False
    except filelock.Timeout:
        return True


class Recorder:
    def __init__(self, workspace: Workspace, request: Request, report: Callable[[str], None]) -> None:
        self._workspace, self._report, self.status = workspace, report, Status(request)
        self._written = 0.0
        self.write()

    def say(self, line: str) -> None:
        self._report(line)
        self.note(line)

    def note(self, line: str) -> None:
        self.status.lines = [*self.status.lines, line][-LINES_KEPT:]
        self.write()

    def plan(self, schedule: Schedule) -> None:
        self.status.epochs = schedule.epochs

    def progress(self, done: int, total: int) -> None:
        self.status.share_done = done / total
        if time.monotonic() - self._written > 1:
            self.write()

    def result(self, version: str, promoted: bool, merit: float) -> None:
        self.status.version, self.status.promoted, self.status.merit = version, promoted, merit

    def write(self) -> None:
        write_status(self._workspace, self.status)
        self._written = time.monotonic()


@contextmanager
def recording(workspace: Workspace, request: Request, report: Callable[[str], None]) -> Iterator[Recorder]:
    try:
        held = _lock(workspace).acquire(timeout=1)  # Others hold it for an instant, to see whether it is free.
    except filelock.Timeout:
        raise InputError("a training is already running in this workspace") from None
    with held:
        recorder = Recorder(workspace, request, report)
        try:
            yield recorder
            recorder.status.state, recorder.status.share_done = "done", 1.0
        except KeyboardInterrupt:
            recorder.status.state = "stopped"
            raise
        except Exception as error:
            recorder.status.state = "failed"
            recorder.note(f"Training failed: {one_line(error)}")
            raise
        finally:
            recorder.status.ended = now()
            recorder.write()


def _lock(workspace: Workspace) -> filelock.BaseFileLock:
    return filelock.FileLock(workspace.folder / ".training.lock")
