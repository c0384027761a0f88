"""Progress through a cohort: a bar on a terminal, and a line now and then in a batch job's log."""

import sys
import threading
import time
from typing import Any, Self

BAR_AFTER_SECONDS = 2  # A short run needs no bar, and is spared its import.
LINE_EVERY_SECONDS = 60


class ScanProgress:
    """A context. Any thread may call it."""

    def __init__(self, title: str, total: int) -> None:
        self._title, self._total, self._done = title, total, 0
        self._started = self._last_line = time.monotonic()
        self._bar: Any = None
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def advance(self) -> None:
        with self._lock:
            self._done += 1
            self._show("")

    def within_scan(self, done: int, total: int) -> None:
        with self._lock:
            self._show(f"slice {done} of {total}" if total > 1 else "")

    def warn(self, text: str) -> None:
        """One line on stderr."""
        with self._lock:
            (print if self._bar is None else self._bar.write)(" ".join(text.splitlines()), file=sys.stderr)

    def _show(self, detail: str) -> None:
        now = time.monotonic()
        if not sys.stderr.isatty():
            if now - self._last_line >= LINE_EVERY_SECONDS:
                self._last_line = now
                print(f"{self._title}: {self._done} of {self._total} scans", flush=True)
        elif now - self._started >= BAR_AFTER_SECONDS:
            if self._bar is None:
                from tqdm import tqdm

                self._bar = tqdm(None, self._title, self._total, False, unit="scan", initial=self._done, miniters=0)
            self._bar.set_postfix_str(detail, refresh=False)
            self._bar.update(self._done - self._bar.n)
