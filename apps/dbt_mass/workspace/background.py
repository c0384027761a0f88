"""Prepares the next case and, while nobody is waiting for anything, refreshes scores."""

import contextlib
import logging
import queue
import threading
import time
from collections.abc import Callable

from dbt_mass.errors import InputError
from dbt_mass.parallel import on_cores
from dbt_mass.workspace.jobs import Jobs
from dbt_mass.workspace.open_cases import OpenCase
from dbt_mass.workspace.scoring import outdated, rescore
from dbt_mass.workspace.store import Workspace

QUIET_SECONDS = 2.0
SETTLE_SECONDS = 4.0  # after a case is handed out, for its download to begin
LONGEST_TRANSFER_SECONDS = 120.0  # One that was broken off never says that it has ended.
MOST_WAITING = 4  # Older work is for cases that their readers have already left.

log = logging.getLogger(__name__)


class Background:
    """Nothing runs until `start`. `also_prepare` are further steps for each case that is made ready."""

    def __init__(self, workspace: Workspace, jobs: Jobs) -> None:
        self._workspace, self._jobs = workspace, jobs
        self._waiting: queue.Queue[Callable[[], None]] = queue.Queue()
        self._busy_until, self._stopped = 0.0, threading.Event()
        self._threads = [threading.Thread(target=loop, daemon=True) for loop in (self._prepare, self._score)]
        self._transfers: dict[object, float] = {}
        self.also_prepare: list[Callable[[OpenCase], object]] = []

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        """Waits for the step in hand, since native code that outlives the interpreter crashes it."""
        self._stopped.set()
        self._waiting.put(lambda: None)
        for thread in self._threads:
            thread.join()

    def submit(self, work: Callable[[], None]) -> None:
        self._waiting.put(work)
        with contextlib.suppress(queue.Empty):
            if self._waiting.qsize() > MOST_WAITING:
                self._waiting.get_nowait()

    def hold_back(self) -> None:
        self._busy_until = time.monotonic() + QUIET_SECONDS

    def transfer(self) -> Callable[[], object]:
        """Notes that a scan is being sent. Call the result when it is."""
        token, now = object(), time.monotonic()
        self._transfers = {other: end for other, end in self._transfers.copy().items() if end > now}
        self._transfers[token] = now + LONGEST_TRANSFER_SECONDS
        return lambda: self._transfers.pop(token, None)

    def let_readers_load(self) -> None:
        """Decoding one volume while another is sent makes the sending ten times slower."""
        settled = time.monotonic() + SETTLE_SECONDS
        while not self._stopped.wait(0.1):
            if time.monotonic() > max([min(settled, self._busy_until), *self._transfers.copy().values()]):
                return

    def _prepare(self) -> None:
        for work in iter(self._waiting.get, None):
            if self._stopped.is_set():
                return
            _attempt(work)

    def _score(self) -> None:
        failed: set[str] = set()
        cases: list[str] = []
        while not self._stopped.wait(0 if cases and self._is_quiet() else QUIET_SECONDS):
            if not cases:
                _attempt(lambda: cases.extend(outdated(self._workspace, failed)))
            elif self._is_quiet():
                case_id = cases.pop()
                # On one core, which leaves the others to a reader's next click.
                if not _attempt(lambda: on_cores(lambda: 1, lambda one: rescore(self._workspace, one), case_id)):  # noqa: B023
                    failed.add(case_id)

    def _is_quiet(self) -> bool:
        return time.monotonic() > self._busy_until and not self._jobs.is_running()


def _attempt(work: Callable[[], None]) -> bool:
    try:
        work()
    except (InputError, OSError):  # Whoever opens the case is told why.
        return False
    except Exception as error:
        log.error("Background work failed with %s", type(error).__name__)  # Its text could name a file.
        return False
    return True
