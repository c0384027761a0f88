"""What a retraining is asked to do, and what that comes to on a workspace's labels."""

import math
from collections.abc import Sequence
from typing import Annotated

import msgspec

from dbt_mass.errors import InputError
from dbt_mass.models.model import Model
from dbt_mass.models.recipe import Recipe
from dbt_mass.models.recipes import changed, load_recipe
from dbt_mass.workspace.arrivals import hospital_name
from dbt_mass.workspace.label_values import Kind
from dbt_mass.workspace.store import Workspace

FINE_TUNE = "fine-tune"
RECIPE_MENUS: dict[Kind, tuple[str, ...]] = {
    "mass": (FINE_TUNE, "default", "lai2020"),
    "regions": (FINE_TUNE, "regions", "zhou2022"),
}
FEWEST_LABELS = 5
STEPS_AN_EPOCH = 25
STEPS_A_SCAN, FEWEST_STEPS, MOST_STEPS = 12, 100, 2000
LEARNING_RATE = 3e-4
TRUSTED_SCANS = 40  # as many as the parent counts for
IMITATION = 8.0
PIXELS_A_STEP = 12 * 192**2  # Larger patches come in smaller batches, so that a retraining takes minutes.


class Request(msgspec.Struct, frozen=True):
    """No `hospitals` means all. They limit what trains; every hospital's validation patients always judge."""

    task: Kind = "mass"
    recipe: str = FINE_TUNE
    hospitals: tuple[str, ...] = ()
    epochs: Annotated[int, msgspec.Meta(ge=1, le=10_000)] | None = None
    changes: tuple[str, ...] = ()


def check_request(workspace: Workspace, request: Request) -> set[str]:
    """Says at once why training cannot start. Otherwise returns the hospitals that train."""
    known = workspace.cases.hospitals()
    hospitals = {hospital_name(name) for name in request.hospitals} or set(known)
    if unknown := hospitals - set(known):
        raise InputError(f"no case comes from {min(unknown)!r}; the hospitals are {', '.join(known)}")
    labelled = workspace.cases.where("id IN (SELECT case_id FROM labels WHERE kind = ?)", request.task)
    usable = [case for case in labelled if case.hospital in hospitals and not case.is_locked]
    if len(usable) < FEWEST_LABELS:
        count = f"{len(usable)} so far, test patients aside"
        raise InputError(f"too few labels: training needs {FEWEST_LABELS} {request.task} labels, and there are {count}")
    if not any(case.split == "train" for case in usable):
        raise InputError("too few labels: all so far are of validation patients, who never train")
    recipe_for(request, workspace.models.load(request.task), len(usable))
    return hospitals


def recipe_for(request: Request, parent: Model, scans: int) -> Recipe:
    changes = [*([f"schedule.epochs={request.epochs}"] if request.epochs else []), *request.changes]
    recipe = (
        fine_tuning(parent, scans, changes) if request.recipe == FINE_TUNE else load_recipe(request.recipe, changes)
    )
    if recipe.task != request.task:
        raise InputError(f"{request.recipe} is a {recipe.task} recipe, and this training is for {request.task}")
    return recipe


def fine_tuning(parent: Model, scans: int, changes: Sequence[str] = ()) -> Recipe:
    """A few scans would make a mass model forget more than they teach, so it is held to its parent until they grow."""
    held = TRUSTED_SCANS / (TRUSTED_SCANS + max(scans, 1))
    restraint = [f"schedule.learning_rate={LEARNING_RATE * (1 - held):.2e}", f"loss.imitation={IMITATION * held:.2f}"]
    return continuing(parent, scans, [*(restraint if parent.card.recipe.task == "mass" else ()), *changes])


def continuing(parent: Model, scans: int, changes: Sequence[str] = ()) -> Recipe:
    """The parent's own recipe, gently, for a time that grows with the labels."""
    epochs = math.ceil(min(max(STEPS_A_SCAN * scans, FEWEST_STEPS), MOST_STEPS) / STEPS_AN_EPOCH)
    schedule = {"epochs": epochs, "steps_per_epoch": STEPS_AN_EPOCH, "learning_rate": LEARNING_RATE}
    ours = [f"name={parent.card.recipe.task}", *(f"schedule.{name}={value}" for name, value in schedule.items())]
    sampling = parent.card.recipe.sampling
    batch = min(sampling.batch, max(PIXELS_A_STEP // sampling.patch**2, 2))
    return changed(parent.card.recipe, [*ours, f"sampling.batch={batch}", "loss.imitation=0", *changes])
