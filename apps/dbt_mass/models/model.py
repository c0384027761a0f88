"""A model is a folder with `weights.onnx` and `card.json`."""

import functools
import hashlib
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

import numpy as np

from dbt_mass.choices import REGION_MODELS
from dbt_mass.errors import InputError, one_line
from dbt_mass.models.card import CARD_FILE, Card, read_card
from dbt_mass.models.device import choose_device
from dbt_mass.models.recipe import Task
from dbt_mass.models.runtime import Runner, onnx_runner, run_tiled, torch_runner

WEIGHTS_FILE = "weights.onnx"
SHIPPED = Path(__file__).parent / "weights"
SHIPPED_NAMES: dict[Task, tuple[str, ...]] = {"mass": ("default",), "regions": REGION_MODELS, "click": ("default",)}
ENCODER_STRIDE = 32


@dataclass(frozen=True)
class Model:
    card: Card
    folder: Path
    run: Runner = field(repr=False)

    @property
    def stride(self) -> int:
        return self.card.recipe.network.stride

    def logits(self, image: np.ndarray) -> np.ndarray:
        """(classes, rows, columns) for one prepared slice. The last row and column may reach past its edge."""
        height, width = image.shape[-2:]
        channels = image.reshape(-1, height, width)
        padded = np.pad(channels, ((0, 0), (0, -height % ENCODER_STRIDE), (0, -width % ENCODER_STRIDE)))
        margin = self.card.recipe.network.margin
        logits = run_tiled(self.run, padded[0], margin) if margin else self.run(padded[None])[0]
        return logits[:, : -(-height // self.stride), : -(-width // self.stride)]


ModelChoice = Model | str | PathLike[str] | None


def load_model(choice: ModelChoice = None, task: Task = "mass", device: str = "auto") -> Model:
    """A shipped model by name (the default for None), or a trained one by its folder. Loaded once and kept."""
    if isinstance(choice, Model):
        model = choice
    else:
        folder = model_folder(choice, task)
        model = _load(folder, (folder / CARD_FILE).stat().st_mtime_ns, choose_device(device))
    if model.card.recipe.task != task:
        raise InputError(f"{model.folder} is a {model.card.recipe.task} model, where a {task} model is needed")
    return model


def model_folder(choice: str | PathLike[str] | None, task: Task) -> Path:
    names = SHIPPED_NAMES[task]
    if choice is None or choice in names:
        return SHIPPED / f"{task}-{choice or names[0]}"
    if not (Path(choice) / CARD_FILE).is_file():
        raise InputError(
            f"{choice} is neither a shipped {task} model ({', '.join(names)}) nor a folder with a {CARD_FILE}"
        )
    return Path(choice).resolve()


def read_weights(folder: Path, card: Card) -> bytes:
    try:
        weights = (folder / WEIGHTS_FILE).read_bytes()
    except OSError as error:
        raise InputError(f"cannot read the weights of the model in {folder} ({one_line(error)})") from error
    if hashlib.sha256(weights).hexdigest() != card.weights_sha256:
        raise InputError(f"the weights of the model in {folder} are damaged: they do not match its card")
    return weights


def open_model(folder: Path, card: Card, device: str) -> Model:
    weights = read_weights(folder, card)
    return Model(card, folder, onnx_runner(weights) if device == "cpu" else torch_runner(weights, card.recipe, device))


@functools.lru_cache(maxsize=6)
def _load(folder: Path, _saved_at: int, device: str) -> Model:
    return open_model(folder, read_card(folder), device)
