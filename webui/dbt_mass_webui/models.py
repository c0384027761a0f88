"""Which models the page runs."""

from collections.abc import Callable
from dataclasses import dataclass

from dbt_mass.models.model import Model, load_model


@dataclass(frozen=True)
class Models:
    """Asked anew for each scan, since a workspace's current model changes when one is promoted."""

    mass: Callable[[], Model] = load_model
    regions: Callable[[], Model] = lambda: load_model(task="regions")

    def compared(self) -> list[Model]:
        """The mass model in use, and the shipped one if that is another."""
        return list({model.card.version: model for model in (self.mass(), load_model())}.values())
