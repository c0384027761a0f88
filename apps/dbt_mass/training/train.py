"""From labelled cases to a model folder."""

import copy
import hashlib
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import filelock
import msgspec
import numpy as np
import torch
from monai.data import set_track_meta
from torch import nn

from dbt_mass.cohort.dataset import Case
from dbt_mass.cohort.split import hold_out
from dbt_mass.errors import InputError
from dbt_mass.formats.atomic import write_bytes
from dbt_mass.models.build import build_network
from dbt_mass.models.card import CARD_FILE, Card, SeenPatients, read_card
from dbt_mass.models.device import choose_device
from dbt_mass.models.model import WEIGHTS_FILE, Model, open_model, read_weights
from dbt_mass.models.recipe import Recipe
from dbt_mass.models.recipes import to_toml
from dbt_mass.models.weights_file import export_weights, load_weights
from dbt_mass.networks.losses import SegmentationLoss, balanced_weights
from dbt_mass.parallel import Progress
from dbt_mass.training.click_patches import ClickSampler
from dbt_mass.training.examples import Example, prepare_examples
from dbt_mass.training.loop import Run, Sampler
from dbt_mass.training.lures import with_lures
from dbt_mass.training.patches import PatchSampler
from dbt_mass.training.stamp import stamp_of
from dbt_mass.training.team import Team
from dbt_mass.training.validation import inheriting, validated
from dbt_mass.training.whole_views import ViewSampler

RECIPE_FILE = "recipe.toml"
UNFINISHED = "unfinished"  # the folder of a run's checkpoint and prepared images, removed at its end


def train(
    cases: Sequence[Case],
    recipe: Recipe,
    out: Path,
    parent: Model | None = None,
    device: str = "auto",
    report: Callable[[str], None] = print,
) -> Card:
    """Trains on the labelled cases, apart from test rows and validation patients. Call it again to resume."""
    training, validation = hold_out(labelled(cases, recipe), recipe.validation_share, recipe.seed)
    if parent:
        training, validation = _keep_validation_unseen(training, validation, parent)
    return train_on_split(training, validation, recipe, out, parent, device, report)


def train_on_split(
    training: list[Case],
    validation: list[Case],
    recipe: Recipe,
    out: Path,
    parent: Model | None = None,
    device: str = "auto",
    report: Callable[[str], None] = print,
    progress: Progress | None = None,
) -> Card:
    """Only a model with a parent can do without validation cases. It then keeps its parent's thresholds."""
    if parent:
        _check_parent(parent, recipe)
    elif recipe.loss.imitation:
        raise InputError("loss.imitation needs a model to start from, whose answers it imitates")
    device = choose_device(device)
    team = Team.join(device)
    if not team.leads:
        report, progress = lambda _line: None, None
    with ExitStack() as held:

        def prepare() -> list[Example]:
            held.enter_context(_claimed(out, recipe, training, parent))
            where = f"the {device}" + (f", in {team.size} processes" if team.size > 1 else "")
            report(f"Training on {len(training)} scans, validating on {len(validation)}, with {where}.")
            return _examples(training, recipe, out / UNFINISHED, parent)

        def finish() -> None:
            for example in examples:  # First, because nobody would come back to a finished model's folder for them.
                example.file.unlink()
            _save(network, training, validation, recipe, out, parent, device)
            held.close()
            shutil.rmtree(out / UNFINISHED)

        examples = team.by_lead(prepare)
        network = _fit(examples, recipe, out / UNFINISHED, parent, device, team, report, progress)
        team.by_lead(finish)
    return read_card(out)


def labelled(cases: Sequence[Case], recipe: Recipe) -> list[Case]:
    """The cases that can teach the recipe's task, and all test rows, since they keep their patients out."""

    def teaches(case: Case) -> bool:
        return case.regions is not None if recipe.task == "regions" else case.teaches_masses

    # A copy of a test image may be listed again under another name.
    tested = {name for case in cases if case.split == "test" and case.image.exists() for name in case.identities}
    kept = [case for case in cases if teaches(case) and case.split != "test" and tested.isdisjoint(case.identities)]
    if not kept:
        needs = "a regions mask" if recipe.task == "regions" else "a mask or a boxes.csv"
        raise InputError(f"nothing to train on: no row outside the test split has {needs}")
    return kept + [case for case in cases if case.split == "test"]


def _examples(cases: list[Case], recipe: Recipe, work: Path, parent: Model | None) -> list[Example]:
    examples = prepare_examples(cases, recipe, work)
    if parent and recipe.task == "mass" and recipe.sampling.lure_share:
        rng = np.random.default_rng(recipe.seed)
        return [with_lures(example, parent, recipe.sampling.lure_share, rng) for example in examples]
    return examples


def _fit(
    examples: list[Example],
    recipe: Recipe,
    work: Path,
    parent: Model | None,
    device: str,
    team: Team,
    report: Callable[[str], None],
    progress: Progress | None,
) -> nn.Module:
    set_track_meta(False)  # MONAI's bookkeeping would cost more than its transforms.
    torch.manual_seed(recipe.seed)
    checkpoint = work / "checkpoint.safetensors"
    network = build_network(recipe, fresh=parent is None and not checkpoint.exists())
    if parent:
        load_weights(network, read_weights(parent.folder, parent.card))
    sampling = msgspec.structs.replace(recipe.sampling, batch=team.share_of(recipe.sampling.batch))
    sampler: Sampler
    if recipe.task == "mass":
        sampler = PatchSampler(examples, sampling, recipe.network.margin)
    elif recipe.task == "click":
        sampler = ClickSampler(PatchSampler(examples, sampling), network, sampling.corrections)
    else:
        sampler = ViewSampler(examples, sampling)
    pixels = torch.tensor(sum(example.class_pixels for example in examples))[: max(recipe.classes, 2)]
    weights = balanced_weights(pixels) if recipe.loss.balance_classes else torch.ones(len(pixels))
    terms = recipe.loss
    loss = SegmentationLoss(
        terms.cross_entropy, terms.overlap, terms.beta, weights, terms.overlap_by_patch, terms.peaks
    )
    teacher = copy.deepcopy(network) if terms.imitation else None  # before a checkpoint replaces the parent's weights
    return Run(network, recipe, checkpoint, device, team, teacher).fit(sampler, loss, report, progress)


def _save(
    network: nn.Module,
    training: list[Case],
    validation: list[Case],
    recipe: Recipe,
    out: Path,
    parent: Model | None,
    device: str,
) -> None:
    weights = export_weights(network, 224 + 2 * recipe.network.margin, recipe.channels)
    write_bytes(out / WEIGHTS_FILE, weights)
    seen = parent.card.patients if parent else SeenPatients()
    card = Card(
        weights_sha256=hashlib.sha256(weights).hexdigest(),
        recipe=recipe,
        parent=parent.card.version if parent else None,
        training_data=f"{len(training)} scans for training and {len(validation)} for validation.",
        patients=seen.including(*([case.identities for case in part] for part in (training, validation))),
    )
    if parent:
        card = inheriting(card, parent.card)
    (validated(open_model(out, card, device), validation) if validation else card).save(out)


@contextmanager
def _claimed(out: Path, recipe: Recipe, cases: list[Case], parent: Model | None) -> Iterator[None]:
    if (out / CARD_FILE).exists():
        raise InputError(f"{out} already holds a finished model; choose another folder")
    (out / UNFINISHED).mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(out / UNFINISHED / "lock").acquire(timeout=0)
    except filelock.Timeout:
        raise InputError(f"another training is running in {out}") from None
    with lock:
        _stamp(out, recipe, cases, parent)
        yield


def _stamp(out: Path, recipe: Recipe, cases: list[Case], parent: Model | None) -> None:
    stamp = stamp_of(cases, recipe, parent.card.version if parent else None)
    file = out / UNFINISHED / "stamp"
    if file.with_name("checkpoint.safetensors").exists() and file.read_text() != stamp:
        raise InputError(
            f"{out} holds an unfinished run with other settings or cases; repeat those, or use another folder"
        )
    write_bytes(file, stamp.encode())
    write_bytes(out / RECIPE_FILE, to_toml(recipe))


def _check_parent(parent: Model, recipe: Recipe) -> None:
    theirs = parent.card.recipe.network
    if name := theirs.differs_from(recipe.network):
        raise InputError(f"the model to start from has network.{name}={getattr(theirs, name)}; the recipe differs")


def _keep_validation_unseen(
    training: list[Case], validation: list[Case], parent: Model
) -> tuple[list[Case], list[Case]]:
    known = [case for case in validation if parent.card.patients.trained_on(case.identities)]
    patients = {case.patient_key for case in known if case.patient_key}
    seen = [case for case in validation if case in known or case.patient_key in patients]
    if len(seen) == len(validation):
        raise InputError(
            "the model to start from has already trained on every validation patient; add patients new to it"
        )
    return training + seen, [case for case in validation if case not in seen]
