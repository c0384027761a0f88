"""Model versions, and which one is current. A model's files are whole on disk before any row names it."""

from dataclasses import dataclass
from pathlib import Path

from dbt_mass.errors import InputError
from dbt_mass.models.card import CARD_FILE, Card, read_card
from dbt_mass.models.model import SHIPPED_NAMES, WEIGHTS_FILE, Model, load_model, model_folder, read_weights
from dbt_mass.workspace.database import Database, now
from dbt_mass.workspace.folders import copy_durably, partial_folder
from dbt_mass.workspace.label_values import Kind

TASKS: tuple[Kind, ...] = ("mass", "regions")
MODELS = "models"


@dataclass(frozen=True)
class ModelVersion:
    """`note` says where it came from, and for a retrained model why it was promoted or not."""

    version: str
    task: Kind
    time: str
    note: str
    folder: Path

    @property
    def card(self) -> Card:
        return read_card(self.folder)


class ModelStore:
    def __init__(self, database: Database, device: str = "auto") -> None:
        self._database, self.device = database, device
        self._folder = database.folder / MODELS
        folders = [(task, model_folder(name, task)) for task in TASKS for name in SHIPPED_NAMES[task]]
        self.shipped = [ModelVersion(read_card(path).version, task, "", "Shipped.", path) for task, path in folders]

    def all(self, task: Kind | None = None) -> list[ModelVersion]:
        """The shipped ones, then the workspace's own from the oldest on."""
        rows = self._database.run("SELECT * FROM models ORDER BY rowid")
        stored = [ModelVersion(**dict(row), folder=self._folder / row["version"]) for row in rows]
        return [model for model in {m.version: m for m in self.shipped + stored}.values() if task in (None, model.task)]

    def __getitem__(self, version: str) -> ModelVersion:
        for model in self.all():
            if model.version == version:
                return model
        raise InputError(f"this workspace has no model {version!r}; `dbt-mass models` lists them")

    def current(self, task: Kind) -> ModelVersion:
        version = self._database.value(
            "SELECT version FROM promotions WHERE task = ? AND NOT undone ORDER BY -id", task
        )
        return self[version] if version else self.all(task)[0]

    def load(self, task: Kind, version: str | None = None) -> Model:
        return load_model((self[version] if version else self.current(task)).folder, task, self.device)

    def add(self, folder: Path, note: str, promote: bool = False) -> ModelVersion:
        """Copies a model in."""
        card = read_card(folder)
        if card.recipe.task not in TASKS:
            raise InputError("a workspace keeps mass and region models only")
        if not (self._folder / card.version).exists():
            copy_model(folder, self._folder / card.version)
        with self._database.transaction():
            self._database.run(
                "INSERT OR IGNORE INTO models VALUES (?, ?, ?, ?)", card.version, card.recipe.task, now(), note
            )
            if promote:
                row = (card.recipe.task, card.version, now())
                self._database.run("INSERT INTO promotions (task, version, time) VALUES (?, ?, ?)", *row)
        return self[card.version]

    def adopt(self, choice: str, task: Kind) -> ModelVersion:
        """Makes a model current the first time that it is named, so that naming it again undoes no retraining."""
        model = load_model(choice, task, self.device)
        if not self._database.value("SELECT 1 FROM promotions WHERE version = ?", model.card.version):
            self.add(model.folder, "Added with --model." if task == "mass" else "Added with --region-model.", True)
        return self[model.card.version]

    def promote(self, version: str) -> ModelVersion:
        model = self[version]
        read_weights(model.folder, model.card)
        # A shipped model is copied in, since an upgrade may replace it.
        return self.add(model.folder, model.note, promote=version != self.current(model.task).version)

    def roll_back(self, task: Kind) -> ModelVersion:
        """Undoes the last promotion, and returns the model that is current again."""
        with self._database.transaction():
            last = self._database.value("SELECT max(id) FROM promotions WHERE task = ? AND NOT undone", task)
            if last is None:
                raise InputError(f"no {task} model has been promoted, so there is nothing to roll back")
            self._database.run("UPDATE promotions SET undone = 1 WHERE id = ?", last)
            return self.current(task)


def copy_model(source: Path, target: Path, to_share: bool = False) -> None:
    """`target` appears whole or not at all. A copy to share gets its card saved anew, which seals an older one."""
    target, card = target.resolve(), read_card(source)
    read_weights(source, card)
    if target.exists() and any(target.iterdir()):
        raise InputError(f"{target} is not empty; choose another folder")
    with partial_folder(target.parent) as partial:
        for name in (WEIGHTS_FILE, CARD_FILE):
            copy_durably(source / name, partial / name)
        if to_share:
            card.save(partial)
        if target.exists():
            target.rmdir()
        partial.rename(target)
