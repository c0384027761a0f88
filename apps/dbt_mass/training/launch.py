"""Starts a team's processes on this machine. They meet through a private file, and talk over loopback only.

Each has a pipe to the caller. It carries the result, and closes however either end dies.
A process pool would not do: it can miss a death, and cannot end the others, which wait for the missing one.
"""

import multiprocessing
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import ExitStack
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any

from tqdm import tqdm

from dbt_mass.errors import InputError
from dbt_mass.formats.scratch import temporary_folder
from dbt_mass.parallel import ALL_CORES


def in_team[Result](work: Callable[[], Result], size: int, device: str) -> Result:
    """The leader's result, or the first error. `work` must pickle. No process outlives this call, or its caller."""
    if size == 1:
        return work()
    context, pipes = multiprocessing.get_context("spawn"), []
    with temporary_folder() as folder, ExitStack() as running:
        for rank in range(size):
            ours, theirs = context.Pipe()
            with theirs:
                member = context.Process(target=_member, args=(theirs, work, folder / "meeting", rank, size, device))
                member.start()
            running.callback(member.join)
            running.callback(member.kill)
            pipes.append(ours)
        result: Result = _results(pipes)[0]
    return result


def _results(pipes: list[Any]) -> list[Any]:
    results: dict[Any, Any] = {}
    while len(results) < len(pipes):
        ready: list[Any] = wait([pipe for pipe in pipes if pipe not in results])
        try:
            results |= {pipe: pipe.recv() for pipe in ready}
        except EOFError, OSError:
            raise InputError("a training process died, maybe for lack of memory; run it again to resume") from None
        for result in results.values():
            if isinstance(result, Exception):
                raise result
    return [results[pipe] for pipe in pipes]


def _member(pipe: Connection, work: Callable[[], object], meeting: Path, rank: int, size: int, device: str) -> None:
    def end_with_the_caller() -> None:
        wait([pipe])
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the caller's to handle.
    (watching := threading.Thread(target=end_with_the_caller, daemon=True)).start()
    tqdm.set_lock(threading.RLock())  # Its own is a semaphore, which would be reported as leaked.
    os.environ.setdefault("OMP_NUM_THREADS", str(max(ALL_CORES // size, 1)))
    from dbt_mass.training.team import meet  # Only now, since torch reads the number of threads on import.

    try:
        meet(meeting, rank, size, device)
        result = work()
    except Exception as error:
        error.add_note(traceback.format_exc())
        result = error
    sys.stdout.flush()
    pipe.send(result)
    watching.join()  # If it left now, the others' broken connections could pass for the cause.
