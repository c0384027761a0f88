"""A model's card: what it is, what it has seen, and how well it did."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from dbt_mass.errors import InputError, one_line
from dbt_mass.formats.atomic import write_bytes
from dbt_mass.models.calibration import Calibration
from dbt_mass.models.recipe import Recipe
from dbt_mass.models.seen_patients import SeenPatients as SeenPatients

FORMAT = 4
CARD_FILE = "card.json"


class Card(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    weights_sha256: str
    recipe: Recipe
    parent: str | None = None
    licence: str = "Not stated: the terms of its training data apply."
    training_data: str = ""
    voting: str = "max-probability"
    thresholds: dict[str, float] = {}
    calibration: dict[str, Calibration] = {}  # by voting scheme
    figures: dict[str, Any] = {}
    patients: SeenPatients

    @property
    def version(self) -> str:
        return f"{self.recipe.name}-{self.weights_sha256[:8]}"

    def calibrated(self, votes: Mapping[str, float]) -> dict[str, float]:
        return {scheme: self.calibration.get(scheme, float)(share) for scheme, share in votes.items()}

    def save(self, folder: Path) -> None:
        card = msgspec.structs.replace(self, format=FORMAT, patients=self.patients.sealed())
        write_bytes(folder / CARD_FILE, msgspec.json.format(msgspec.json.encode(card, order="deterministic")) + b"\n")


class _Stamp(msgspec.Struct):
    format: int


def read_card(folder: Path) -> Card:
    try:
        content = (folder / CARD_FILE).read_bytes()
        if msgspec.json.decode(content, type=_Stamp).format > FORMAT:
            raise InputError(f"the model in {folder} was saved by a newer dbt-mass; upgrade to use it")
        return msgspec.json.decode(content, type=Card)
    except OSError as error:
        raise InputError(f"{folder} is not a model: cannot read its {CARD_FILE} ({one_line(error)})") from error
    except msgspec.DecodeError as error:
        raise InputError(f"the card of the model in {folder} is damaged ({error})") from error
