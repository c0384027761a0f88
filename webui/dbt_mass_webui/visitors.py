"""What each visitor has open. It is bounded: the visitor who has been idle longest makes room."""

import threading
import time
from collections import OrderedDict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from dbt_mass_webui.uploads import Upload

MOST_VISITORS = 64
MOST_BYTES = 1024 * 2**20
IDLE_SECONDS = 3600


@dataclass
class Visitor:
    """`held` has what each tab keeps, by name. A thing's `nbytes` count, and its `upload` stays on disk."""

    held: dict[str, Any] = field(default_factory=dict)
    uploads: set[Upload] = field(default_factory=set)
    lock: threading.Lock = field(default_factory=threading.Lock)  # for edits, which build on one another
    seen: float = 0.0
    has_left: bool = False

    def tidy(self, new: Iterable[Upload] = ()) -> None:
        """Deletes the uploads that nothing holds any more."""
        if self.has_left:
            self.held.clear()
        self.uploads.update(new)
        for upload in self.uploads - {getattr(thing, "upload", None) for thing in list(self.held.values())}:
            upload.delete()
            self.uploads.discard(upload)

    @property
    def nbytes(self) -> int:
        return sum(getattr(thing, "nbytes", 0) for thing in list(self.held.values()))


class Visitors:
    """Keyed by Gradio's session hash, which is random and new for each load of the page."""

    def __init__(self, most: int = MOST_VISITORS, most_bytes: int = MOST_BYTES, idle: float = IDLE_SECONDS) -> None:
        self._most, self._most_bytes, self._idle = most, most_bytes, idle
        self._present: OrderedDict[str, Visitor] = OrderedDict()
        self._lock = threading.RLock()

    def enter(self, session: str) -> Visitor:
        with self._lock:
            visitor = self._present.setdefault(session, Visitor())
            self.find(session)
            return visitor

    def find(self, session: str) -> Visitor | None:
        with self._lock:
            if visitor := self._present.get(session):
                visitor.seen = time.monotonic()
                self._present.move_to_end(session)
            return visitor

    def leave(self, session: str) -> None:
        with self._lock:
            if visitor := self._present.pop(session, None):
                visitor.has_left = True
                visitor.tidy()

    def make_room(self) -> None:
        with self._lock:
            now, present = time.monotonic(), self._present
            for session in [session for session, visitor in present.items() if now - visitor.seen > self._idle]:
                self.leave(session)
            # Those with nothing open go first, so that a crowd of onlookers cannot close a reader's scan.
            for session in sorted(list(present)[:-1], key=lambda session: present[session].nbytes > 0):
                if len(present) > self._most or (present[session].nbytes and self._total() > self._most_bytes):
                    self.leave(session)

    def _total(self) -> int:
        return sum(visitor.nbytes for visitor in self._present.values())


VISITORS = Visitors()
