"""Prepares the next case and, while nobody is waiting for anything, refreshes scores."""

import contextlib
import logging
import queue
import threading
import time
from collections.abc import Callable
from functools import partial

from dbt_mass.errors import InputError
from dbt_mass.parallel import on_cores
from dbt_mass.workspace.jobs import Jobs
from dbt_mass.workspace.open_cases import OpenCase
from dbt_mass.workspace.scoring import outdated, rescore
from dbt_mass.workspace.store import Workspace

QUIET_SECONDS = 2.0
SETTLE_SECONDS = 4.0  # after a case is handed out, for its download to begin
LONGEST_TRANSFER_SECONDS = 120.0  # One that was broken off never says that it has ended.
RETRY_SECONDS = 600.0  # for a case that could not be scored, since its share may be back
MOST_WAITING = 4  # Older work is for cases that their readers have already left.

log = logging.getLogger(__name__)


class Background:
    """One thread, so that scoring never slows a case that is being made ready. Nothing runs until `start`.

    `also_prepare` are further steps for each such case.
    """

    def __init__(self, workspace: Workspace, jobs: Jobs) -> None:
        self._workspace, self._jobs = workspace, jobs
        self._waiting: queue.Queue[Callable[[], None]] = queue.Queue()
        self._busy_until, self._stopped = 0.0, threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._transfers: dict[object, float] = {}
        self._unscored: list[str] = []
        self._retry_at: dict[str, float] = {}
        self.also_prepare: list[Callable[[OpenCase], object]] = []

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """Waits for the step in hand, since native code that outlives the interpreter crashes it."""
        self._stopped.set()
        self._waiting.put(lambda: None)
        self._thread.join()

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
        """Some codecs hold the interpreter's lock, so decoding one volume makes sending another ten times slower."""
        settled = time.monotonic() + SETTLE_SECONDS
        while not self._stopped.wait(0.1):
            if time.monotonic() > max([min(settled, self._busy_until), *self._transfers.copy().values()]):
                return

    def _run(self) -> None:
        has_scored = False
        while not self._stopped.is_set():
            try:
                _attempt(self._waiting.get(timeout=0 if has_scored else QUIET_SECONDS))
                has_scored = False
            except queue.Empty:
                has_scored = _attempt(self._score_one)

    def _score_one(self) -> bool:
        """False if there is none to score, or the cores are needed."""
        now = time.monotonic()
        if now < self._busy_until or self._jobs.is_running():
            return False
        if not self._unscored:
            failed = {case_id for case_id, at in self._retry_at.items() if at > now}
            self._unscored = outdated(self._workspace, failed)
        if not self._unscored:
            return False
        case_id = self._unscored.pop()
        # On one core, which leaves the others to a reader's next click.
        if not _attempt(lambda: on_cores(lambda: 1, partial(rescore, self._workspace), case_id)):
            self._retry_at[case_id] = now + RETRY_SECONDS
        return True


def _attempt(work: Callable[[], bool | None]) -> bool:
    """False if the work fails, or says so."""
    try:
        return work() is not False
    except InputError, OSError:  # Whoever opens the case is told why.
        return False
    except Exception as error:
        log.error("Background work failed with %s", type(error).__name__)  # Its text could name a file.
        return False
