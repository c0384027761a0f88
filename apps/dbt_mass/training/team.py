"""Processes that train one model together, as `launch` or `torchrun` starts them. Otherwise it is this one alone."""

import atexit
import datetime
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import psutil
import torch
from torch import distributed, nn

from dbt_mass.errors import InputError
from dbt_mass.models.device import choose_device

PATIENCE = datetime.timedelta(days=7)  # The others wait while the first prepares a whole cohort.


@dataclass(frozen=True)
class Team:
    """This process's `rank` among `size`. The first one leads: it alone writes files and reports."""

    rank: int = 0
    size: int = 1

    @classmethod
    def join(cls, device: str) -> Self:
        if not _is_connected() and distributed.is_torchelastic_launched() and os.environ["WORLD_SIZE"] != "1":
            _connect_under_torchrun(device)
        return cls(distributed.get_rank(), distributed.get_world_size()) if _is_connected() else cls()

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def share_of(self, batch: int) -> int:
        """Rounded up, and never cut to one, on which batch normalisation of a pooled image fails."""
        return max(-(-batch // self.size), min(batch, 2))

    def by_lead[Result](self, work: Callable[[], Result]) -> Result:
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


def meet(file: Path, rank: int, size: int, device: str) -> None:
    """Connects one of this machine's processes, after which `Team.join` gives its place."""
    _keep_to_loopback()
    _connect(
        choose_device(device), rank, size, store=distributed.FileStore(str(file), size), rank=rank, world_size=size
    )


def _is_connected() -> bool:
    return distributed.is_available() and distributed.is_initialized()


def _connect_under_torchrun(device: str) -> None:
    here = int(os.environ["LOCAL_WORLD_SIZE"])
    if here == int(os.environ["WORLD_SIZE"]):
        _keep_to_loopback()
    _connect(device, int(os.environ["LOCAL_RANK"]), here)
    atexit.register(distributed.destroy_process_group)


def _keep_to_loopback() -> None:
    """Whatever a cluster's environment says: on one machine, nothing need listen on the network."""
    names = [name for name, own in psutil.net_if_addrs().items() if any(one.address == "127.0.0.1" for one in own)]
    if not names:
        raise InputError("several processes need a loopback interface, and this machine has none")
    os.environ.update(GLOO_SOCKET_IFNAME=names[0], NCCL_SOCKET_IFNAME=f"={names[0]}", NCCL_NET="Socket")


def _connect(device: str, place_here: int, processes_here: int, **meeting: Any) -> None:
    if device == "cuda":
        if processes_here > (gpus := torch.cuda.device_count()):
            raise InputError(f"{processes_here} processes need a GPU each, but there are {gpus}; or use --device cpu")
        torch.cuda.set_device(place_here)
    distributed.init_process_group("cpu:gloo,cuda:nccl" if device == "cuda" else "gloo", timeout=PATIENCE, **meeting)
