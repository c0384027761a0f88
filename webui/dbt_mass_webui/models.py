"""Which models the page runs."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from dbt_mass.models.model import Model, load_model

if TYPE_CHECKING:
    from dbt_mass.workspace.store import Workspace


@dataclass(frozen=True)
class Models:
    """The shipped ones, or a workspace's. They are asked for anew each time, since another may be promoted."""

    workspace: Workspace | None = None

    def mass(self) -> Model:
        return self.workspace.models.load("mass") if self.workspace else load_model()

    def regions(self) -> Model:
        return self.workspace.models.load("regions") if self.workspace else load_model(task="regions")

    def compared(self) -> list[Model]:
        """The mass model in use, then the newest and the shipped one where those are others."""
        if self.workspace is None:
            return [self.mass()]
        store = self.workspace.models
        known = store.all("mass")
        versions = dict.fromkeys(model.version for model in (store.current("mass"), known[-1], known[0]))
        return [store.load("mass", version) for version in versions]
