"""One job for each scan of a cohort, on this machine's cores or on a Dask cluster."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from functools import partial

from dbt_mass.errors import InputError
from dbt_mass.parallel import as_finished


@dataclass(frozen=True)
class Cluster:
    """A Dask scheduler's address, and the device on which its workers run the models."""

    address: str
    device: str = "auto"


def spread[Item, Result](
    work: Callable[[Item], Result], items: Sequence[Item], cluster: Cluster | None = None
) -> Generator[tuple[int, Result | InputError]]:
    """Each item's index with its result, or with the error that refused it, as they finish."""
    attempt = partial(_attempt, work)
    if cluster is None or not items:
        return as_finished(attempt, items)
    try:
        from dbt_mass.cohort.dask_jobs import on_workers
    except ModuleNotFoundError as error:
        raise InputError("--scheduler needs Dask: pip install distributed") from error
    return on_workers(attempt, items, cluster.address, cluster.device)


def _attempt[Item, Result](work: Callable[[Item], Result], item: Item) -> Result | InputError:
    try:
        return work(item)
    except InputError as error:
        return InputError(str(error))  # A new one, since the traceback holds on to decoded slices.
