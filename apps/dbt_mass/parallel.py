"""Work spread over the cores in threads. Decoders, OpenCV and ONNX Runtime all release the interpreter's lock."""

import itertools
import os
from collections import deque
from collections.abc import Callable, Collection, Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextvars import ContextVar

Progress = Callable[[int, int], object]  # called with the parts done, and the parts in all

ALL_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
# For one scan. Each thread holds a decoded slice and the network's activations, so their number is capped.
CORES = min(ALL_CORES, 8)

# Work that is itself spread takes only its share of the cores, or memory would grow with their square.
_share: ContextVar[Callable[[], int]] = ContextVar("share", default=lambda: CORES)


def in_parallel[Item, Result](work: Callable[[Item], Result], items: Collection[Item]) -> Iterator[Result]:
    """Like `map`. It runs only a little ahead of its consumer, so memory stays flat and Ctrl-C is prompt."""
    cores = min(_share.get()(), CORES)
    if min(len(items), cores) <= 1:
        yield from map(work, items)
        return
    pool = ThreadPoolExecutor(cores)
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(on_cores, lambda: cores // len(items), work, item))
            if len(pending) > 2 * cores:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def as_finished[Item, Result](work: Callable[[Item], Result], items: Collection[Item]) -> Generator[tuple[int, Result]]:
    """Each item's index and result, in any order, so that a slow item holds up no core. The last ones get more."""
    if len(items) == 1:
        yield from enumerate(map(work, items))
        return
    pool, waiting = ThreadPoolExecutor(ALL_CORES), enumerate(items)
    running: dict[Future[Result], int] = {}
    unfinished = len(items)

    def share() -> int:
        return ALL_CORES // unfinished

    try:
        while unfinished:
            for index, item in itertools.islice(waiting, 2 * ALL_CORES - len(running)):
                running[pool.submit(on_cores, share, work, item)] = index
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                unfinished -= 1
                yield running.pop(future), future.result()
    finally:
        pool.shutdown(cancel_futures=True)


def on_cores[Item, Result](share: Callable[[], int], work: Callable[[Item], Result], item: Item) -> Result:
    """`work(item)`, within which `in_parallel` uses `share()` cores, and at least its own thread."""
    token = _share.set(share)
    try:
        return work(item)
    finally:
        _share.reset(token)
