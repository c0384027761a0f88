"""Work spread over the cores in threads. Decoders, OpenCV and ONNX Runtime all release the interpreter's lock."""

import os
from collections import deque
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# Each thread holds a decoded slice and the network's activations, so their number is capped.
CORES = min(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1, 8)


def in_parallel(work: Callable[[Item], Result], items: Collection[Item]) -> Iterator[Result]:
    """Like `map`. It runs only a little ahead of its consumer, so memory stays flat and Ctrl-C is prompt."""
    if len(items) == 1:
        yield from map(work, items)
        return
    pool = ThreadPoolExecutor(CORES)
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * CORES:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
