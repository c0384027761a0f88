"""Jobs on a Dask cluster whose workers run this version of dbt-mass and see the same files.

Jobs travel as opaque bytes under random keys, and their errors come back as values, because Dask shows and logs
what it can read of a task, and a path can name a patient.
"""

import functools
import io
import itertools
import pickle
import threading
import uuid
from collections.abc import Callable, Generator, Sequence
from pathlib import Path
from typing import Any

import cloudpickle
import cv2
import distributed
from tblib import pickling_support

from dbt_mass import __version__
from dbt_mass.cohort.fingerprint import fingerprint
from dbt_mass.errors import InputError
from dbt_mass.models.model import SHIPPED, Model, load_model
from dbt_mass.parallel import on_cores

CONNECT_SECONDS = 10
WORKER_SECONDS = 600  # A batch queue may be slow to start the first one.
JOBS_AHEAD = 1000  # More than a cluster runs at once, and few enough that memory stays flat.

_loading = threading.Lock()


def on_workers[Item, Result](
    work: Callable[[Item], Result], items: Sequence[Item], address: str, device: str
) -> Generator[tuple[int, Result | InputError]]:
    """Each item's index and result, as they finish. Dask gives a dead worker's jobs to the others."""
    with _connect(address) as client:
        packed_work, waiting = _pack(work, device), enumerate(items)
        finished = distributed.as_completed(loop=client.loop)
        indices: dict[str, int] = {}

        def submit(count: int) -> None:
            for index, item in itertools.islice(waiting, count):
                indices[key := f"dbt_mass-{uuid.uuid4().hex}"] = index
                finished.add(client.submit(_run, __version__, packed_work, _pack(item, device), key=key))

        submit(JOBS_AHEAD)
        for future in finished:
            yield indices.pop(future.key), _result(future)
            submit(1)


def _connect(address: str) -> distributed.Client:
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address}; write it as tcp://HOST:8786") from error
    try:
        if not client.nthreads():
            print(f"Waiting for a worker to join {address}.", flush=True)
            client.wait_for_workers(1, WORKER_SECONDS)
    except TimeoutError as error:
        client.close()
        raise InputError(f"no worker joined the scheduler at {address}") from error
    return client


def _result(future: distributed.Future) -> Any:
    try:
        failed, value = pickle.loads(future.result())
    except distributed.KilledWorker:
        return InputError("every worker that took it died; it may need more memory than they have")
    except (distributed.CancelledError, distributed.comm.CommClosedError) as error:
        raise InputError("the scheduler was lost; run the same command again to resume") from error
    if failed:
        raise value
    return value


def _run(version: str, work: bytes, item: bytes) -> bytes:
    """On a worker, which starts a job for each of its threads."""
    cv2.setNumThreads(1)
    try:
        if version != __version__:
            raise InputError(f"a worker runs dbt-mass {__version__}, and this machine {version}")
        with _loading:
            loaded = _unpack(work)
        return pickle.dumps((False, on_cores(lambda: 1, loaded, pickle.loads(item))))
    except Exception as error:
        pickling_support.install(error)  # With its traceback.
        return pickle.dumps((True, error))


_unpack = functools.lru_cache(maxsize=2)(pickle.loads)


def _pack(value: object, device: str) -> bytes:
    """A model travels as its name or folder, and each worker loads it once."""

    class Packer(cloudpickle.Pickler):
        def reducer_override(self, part: Any) -> Any:
            if not isinstance(part, Model):
                return super().reducer_override(part)
            choice = part.folder.name.partition("-")[2] if part.folder.parent == SHIPPED else part.folder
            return _same_model, (choice, part.card.recipe.task, device, fingerprint(part))

    Packer(packed := io.BytesIO()).dump(value)
    return packed.getvalue()


def _same_model(choice: str | Path, task: Any, device: str, identity: str) -> Model:
    model = load_model(choice, task, device)
    if fingerprint(model) != identity:
        raise InputError(f"a worker's copy of the {task} model {choice} differs from this machine's")
    return model
