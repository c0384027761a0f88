"""Trains on a workspace's labels from its current model, and promotes the result only if it is better."""

import shutil
from collections.abc import Callable

from dbt_mass.errors import InputError
from dbt_mass.models.card import CARD_FILE
from dbt_mass.models.model import load_model
from dbt_mass.training.stamp import stamp_of
from dbt_mass.workspace.as_dataset import labelled_cases, within_reach
from dbt_mass.workspace.promotion import Verdict, compare, unseen
from dbt_mass.workspace.store import Workspace
from dbt_mass.workspace.training_plan import FINE_TUNE, Request, check_request, recipe_for
from dbt_mass.workspace.training_status import TRAINING, Recorder, recording


def retrain(workspace: Workspace, request: Request, report: Callable[[str], None] = print) -> Verdict:
    """Called again with the same labels and settings, it resumes."""
    hospitals = check_request(workspace, request)
    with recording(workspace, request, report) as recorder:
        verdict = _retrain(workspace, request, hospitals, recorder)
        shutil.rmtree(workspace.folder / TRAINING / request.task, ignore_errors=True)
    return verdict


def _retrain(workspace: Workspace, request: Request, hospitals: set[str], recorder: Recorder) -> Verdict:
    from dbt_mass.training.train import train_on_split

    models, folder = workspace.models, workspace.folder / TRAINING / request.task
    folder.mkdir(exist_ok=True)
    current = models.load(request.task)
    labelled = labelled_cases(workspace, request.task, folder / "labels", ("train", "validation"))
    cases = [case for case in labelled if request.task == "regions" or case.teaches_masses]
    chosen = [case for case in cases if case.split == "train" and case.stored.hospital in hospitals]
    training = within_reach(chosen, recorder.say)
    held_out = unseen([case for case in cases if case.split == "validation"], current)
    validation = [case for case in held_out if case.stored.is_within_reach()]
    if not training:
        raise InputError("no label outside the validation patients outlines masses only")
    recipe = recipe_for(request, current, len(training))
    continues = request.recipe == FINE_TUNE or not recipe.network.differs_from(current.card.recipe.network)
    if not continues and not validation:
        raise InputError("a model that starts anew needs labelled validation patients to set its thresholds")
    run = folder / stamp_of([*training, *validation], recipe, current.card.version)[:16]
    for other in folder.iterdir():
        if other.name not in ("labels", run.name):
            shutil.rmtree(other, ignore_errors=True)
    recorder.plan(recipe.schedule)
    if not (run / CARD_FILE).exists():
        parent = current if continues else None
        train_on_split([*training], [*validation], recipe, run, parent, models.device, recorder.say, recorder.progress)
    recorder.say("Comparing with the current model.")
    new, current = load_model(run, request.task, models.device), models.load(request.task)
    verdict = compare(new, current, unseen(held_out, current), models.load("regions"))
    outcome = f"{'Promoted' if verdict.promote else 'Not promoted'}: {verdict.reason}."
    kept = models.add(run, f"From {len(training)} labelled scans. {outcome}", verdict.promote)
    recorder.result(kept.version, verdict.promote, verdict.overall.new if verdict.overall else 0)
    recorder.say(f"{kept.version} is saved. {outcome}")
    return verdict
