"""The one training loop. A step depends only on the seed and its number, so a resumed run ends the same."""

import itertools
import math
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from torch import nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn
from tqdm import tqdm

from dbt_mass.errors import InputError
from dbt_mass.models.recipe import Recipe, Schedule
from dbt_mass.networks.losses import imitation
from dbt_mass.parallel import Progress
from dbt_mass.training.team import Team

Batch = tuple[torch.Tensor, torch.Tensor]
Sampler = Callable[[np.random.Generator], Batch]

WARM_UP = 0.03  # of the steps
AVERAGE_OVER = 0.04  # of the steps


class Run:
    """A network in training, saved to `checkpoint` after each epoch and picked up from there."""

    def __init__(
        self,
        network: nn.Module,
        recipe: Recipe,
        checkpoint: Path,
        device: str,
        team: Team,
        teacher: nn.Module | None = None,
    ) -> None:
        self.recipe, self.checkpoint, self.device, self.team = recipe, checkpoint, device, team
        schedule = recipe.schedule
        self.network = _placed(network.train(), device)
        self._teacher = _placed(teacher.eval(), device) if teacher else None
        decay = max(1 - 1 / (AVERAGE_OVER * schedule.steps), 0) if schedule.average_weights else 0
        self.average = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(decay), use_buffers=True)
        self.optimizer = torch.optim.AdamW(
            [parameter for parameter in network.parameters() if parameter.requires_grad],
            betas=(schedule.momentum, 0.999),
            weight_decay=schedule.weight_decay,
        )
        self.epoch, self.seconds = 0, 0.0
        if checkpoint.exists():
            self._restore()
        self._in_step = team.in_step(self.network)

    def fit(
        self, sampler: Sampler, loss: nn.Module, report: Callable[[str], None], progress: Progress | None = None
    ) -> nn.Module:
        """Trains the epochs that remain, and returns the network to keep."""
        schedule = self.recipe.schedule
        each = schedule.steps_per_epoch
        loss.to(self.device)
        batches = self._batches(sampler, range(self.epoch * each, schedule.steps))
        hidden = None if self.team.leads else True
        with tqdm(total=schedule.steps, initial=self.epoch * each, desc="Training", unit="step", disable=hidden) as bar:
            while self.epoch < schedule.epochs:
                started, total = time.monotonic(), 0.0
                for step in range(self.epoch * each, (self.epoch + 1) * each):
                    total += self._step(step, next(batches), loss)
                    bar.update()
                    if progress:
                        progress(step + 1, schedule.steps)
                self.epoch += 1
                self.seconds += time.monotonic() - started
                if self.team.leads:
                    self._save()
                report(f"Epoch {self.epoch} of {schedule.epochs}: loss {total / each:.3f}, {self.seconds:.0f} s so far")
        return self.average.module.eval()

    def _batches(self, sampler: Sampler, steps: range) -> Iterator[Batch]:
        """Each is drawn while the one before it trains. Not so for clicks, which the network's own answers place."""
        seeds = (np.random.default_rng((self.recipe.seed, step, self.team.rank)) for step in steps)
        if self.recipe.task == "click":
            yield from map(sampler, seeds)
            return
        with ThreadPoolExecutor(1) as pool:
            drawing = itertools.chain((pool.submit(sampler, rng) for rng in seeds), [None])
            yield from (batch.result() for batch, _ in itertools.pairwise(drawing) if batch)

    def _step(self, step: int, batch: Batch, loss: nn.Module) -> float:
        images, labels = batch
        self.optimizer.param_groups[0]["lr"] = learning_rate(self.recipe.schedule, step)
        self.optimizer.zero_grad()
        images = images.to(self.device, memory_format=torch.channels_last)
        logits = self._in_step(images)
        value = loss(logits, labels.to(self.device))
        if self._teacher:
            with torch.no_grad():
                taught = self._teacher(images)
            value = value + self.recipe.loss.imitation * imitation(logits, taught)
        mean = self.team.mean(value)
        if not math.isfinite(mean):
            raise InputError("training diverged; lower schedule.learning_rate")
        value.backward()
        if limit := self.recipe.schedule.clip_gradient:
            nn.utils.clip_grad_norm_(self.optimizer.param_groups[0]["params"], limit)
        self.optimizer.step()
        self.average.update_parameters(self.network)
        return mean

    def _save(self) -> None:
        tensors = {"progress": torch.tensor([self.epoch, self.seconds])}
        parts = {"network": self.network.state_dict(), "average": self.average.state_dict()}
        for part, state in (parts | self.optimizer.state_dict()["state"]).items():
            tensors |= {f"{part}/{name}": tensor.cpu().contiguous() for name, tensor in state.items()}
        partial = self.checkpoint.with_suffix(".partial")
        safetensors.torch.save_file(tensors, partial)
        partial.replace(self.checkpoint)

    def _restore(self) -> None:
        tensors = safetensors.torch.load(self.checkpoint.read_bytes())
        epoch, self.seconds = tensors.pop("progress").tolist()
        self.epoch = int(epoch)
        parts: dict[str, dict[str, torch.Tensor]] = {}
        for key, tensor in tensors.items():
            part, name = key.split("/")
            parts.setdefault(part, {})[name] = tensor
        self.network.load_state_dict(parts.pop("network"))
        self.average.load_state_dict(parts.pop("average"))
        moments = {int(index): state for index, state in parts.items()}
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": moments})


def _placed(network: nn.Module, device: str) -> nn.Module:
    return network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]


def learning_rate(schedule: Schedule, step: int) -> float:
    if not schedule.cosine:
        return schedule.learning_rate
    warmth = min((step + 1) / (WARM_UP * schedule.steps), 1)
    return schedule.learning_rate * warmth * (1 + math.cos(math.pi * step / schedule.steps)) / 2
