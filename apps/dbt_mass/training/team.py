"""The processes that `torchrun` starts train one model together. Without it, the team is this process alone."""

import atexit
import datetime
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import torch
from torch import distributed, nn

from dbt_mass.errors import InputError

Result = TypeVar("Result")

PATIENCE = datetime.timedelta(days=7)  # The others wait while the first prepares a whole cohort.


@dataclass(frozen=True)
class Team:
    """This process's `rank` among `size`. The first one leads: it alone writes files and reports."""

    rank: int = 0
    size: int = 1

    @classmethod
    def join(cls, device: str) -> Self:
        if not distributed.is_torchelastic_launched() or os.environ["WORLD_SIZE"] == "1":
            return cls()
        if not distributed.is_initialized():
            _connect(device)
        return cls(distributed.get_rank(), distributed.get_world_size())

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def share_of(self, batch: int) -> int:
        """Rounded up, and never cut to one, on which batch normalisation of a pooled image fails."""
        return max(-(-batch // self.size), min(batch, 2))

    def by_lead(self, work: Callable[[], Result]) -> Result:
        """The leader does the work, and every process gets its result or its `InputError`."""
        if self.size == 1:
            return work()
        answer: list[Any] = [None]
        try:
            answer = [work() if self.leads else None]
        except InputError as error:
            answer = [error]
        distributed.broadcast_object_list(answer, device=torch.device("cpu"))
        if isinstance(answer[0], InputError):
            raise answer[0]
        result: Result = answer[0]
        return result

    def in_step(self, network: nn.Module) -> nn.Module:
        """The network, with its gradients averaged over the team."""
        return network if self.size == 1 else nn.parallel.DistributedDataParallel(network, static_graph=True)

    def mean(self, value: torch.Tensor) -> float:
        total = value.detach().clone()
        if self.size > 1:
            distributed.all_reduce(total)
        return float(total) / self.size


def _connect(device: str) -> None:
    here = int(os.environ["LOCAL_WORLD_SIZE"])
    if here == int(os.environ["WORLD_SIZE"]) and sys.platform != "win32":
        # On one machine, nothing need listen on the network.
        for library in ("GLOO", "NCCL"):
            os.environ.setdefault(f"{library}_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")
    if device == "cuda":
        if here > torch.cuda.device_count():
            raise InputError(f"torchrun started {here} processes here, but each needs a GPU; or use --device cpu")
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    distributed.init_process_group("cpu:gloo,cuda:nccl" if device == "cuda" else "gloo", timeout=PATIENCE)
    atexit.register(distributed.destroy_process_group)
