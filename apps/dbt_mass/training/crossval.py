"""Cross-validation within and across hospitals, as in the first paper."""

import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import msgspec

from dbt_mass.choices import VOTING_SCHEMES
from dbt_mass.cohort.dataset import Case
from dbt_mass.cohort.folds import Fold, make_folds
from dbt_mass.cohort.spread import Cluster, spread
from dbt_mass.errors import InputError
from dbt_mass.evaluation.figures import Figures
from dbt_mass.evaluation.outcomes import judge_cases
from dbt_mass.evaluation.paper_tables import Score, Table, write_tables
from dbt_mass.formats.atomic import write_bytes
from dbt_mass.models.card import CARD_FILE
from dbt_mass.models.model import Model, load_model
from dbt_mass.models.recipe import Recipe
from dbt_mass.training.stamp import stamp_of
from dbt_mass.training.train import train

_one_at_a_time = threading.Lock()  # Torch's random numbers belong to the process, and a worker may have threads.


@dataclass(frozen=True)
class _Job:
    """One model: trained on a fold's `site`, or on all its sites for None, and tested on each."""

    recipe: Recipe
    fold: Fold
    number: int
    site: str | None
    folder: Path
    title: str

    @property
    def scores_file(self) -> Path:
        return self.folder / "scores.json"


def cross_validate(
    cases: Sequence[Case],
    recipes: Sequence[Recipe],
    out: Path,
    fold_count: int = 5,
    device: str = "auto",
    report: Callable[[str], None] = print,
    cluster: Cluster | None = None,
) -> dict[str, Table]:
    """For each recipe and fold, trains a model a site and one on their union. Call it again to resume.

    Models start from ImageNet or random weights, never from the shipped ones, which have seen public sites.
    """
    if any(recipe.task != "mass" for recipe in recipes):
        raise InputError("cross-validation takes mass recipes")
    if len({recipe.name.casefold() for recipe in recipes}) < len(recipes):
        raise InputError("two recipes have one name; give each file a name of its own")
    usable = [case for case in cases if case.teaches_masses]
    folds = make_folds(usable, fold_count, recipes[0].seed)
    if len(folds[0].training) == 1:
        report("There is only one site, so the tables will have no rows for other sites.")
    for recipe in recipes:
        _claim(out / recipe.name, stamp_of(usable, recipe, fold_count, recipes[0].seed))
    jobs = [job for recipe in recipes for job in _jobs(recipe, folds, out.absolute())]
    if cluster:
        _on_cluster(jobs, cluster, report)
    else:
        for job in jobs:
            report(job.title)
            _train_and_score(device, job)
    scores = [score for job in jobs for score in msgspec.json.decode(job.scores_file.read_bytes(), type=list[Score])]
    return write_tables(scores, out)


def _jobs(recipe: Recipe, folds: Sequence[Fold], out: Path) -> Iterator[_Job]:
    for number, fold in enumerate(folds, 1):
        sources: list[str | None] = [*fold.training, None] if len(fold.training) > 1 else [*fold.training]
        for index, site in enumerate(sources, 1):
            # Numbered, because a site's name is the user's text and must not become a path.
            folder = out / recipe.name / f"fold{number}-{'all' if site is None else f'site{index}'}"
            title = f"{recipe.name}, fold {number} of {len(folds)}, trained on {'all sites' if site is None else site}"
            yield _Job(recipe, fold, number, site, folder, title)


def _on_cluster(jobs: Sequence[_Job], cluster: Cluster, report: Callable[[str], None]) -> None:
    waiting = [job for job in jobs if not job.scores_file.exists()]
    for count, (index, error) in enumerate(spread(partial(_train_and_score, cluster.device), waiting, cluster), 1):
        if error:
            raise InputError(f"{waiting[index].title}: {error}")
        report(f"Finished {count} of {len(waiting)}: {waiting[index].title}")


def _train_and_score(device: str, job: _Job) -> None:
    if not job.folder.parent.is_dir():
        raise InputError(f"{job.folder.parent} is gone, or a worker cannot see it; workers need a shared file system")
    training = [case for name, own in job.fold.training.items() if job.site in (name, None) for case in own]
    with _one_at_a_time:
        if job.scores_file.exists():
            return
        if not (job.folder / CARD_FILE).exists():
            train(training, job.recipe, job.folder, device=device, report=lambda _line: None)
        model = load_model(job.folder, device=device)
        scores = [
            Score(job.recipe.name, job.number, job.site, tested_on, len(training), *_judge(model, cases, device))
            for tested_on, cases in job.fold.testing.items()
        ]
        write_bytes(job.scores_file, msgspec.json.encode(scores))


def _judge(model: Model, cases: Sequence[Case], device: str) -> tuple[dict[str, dict[str, float]], list[list[float]]]:
    outcomes = judge_cases(cases, model, load_model(task="regions", device=device), fill_boxes=True)
    figures = {scheme: Figures(outcomes, scheme) for scheme in VOTING_SCHEMES}
    return {scheme: own.values() for scheme, own in figures.items()}, figures[model.card.voting].histogram().tolist()


def _claim(folder: Path, stamp: str) -> None:
    file = folder / "stamp"
    if file.exists() and file.read_text() != stamp and any(folder.glob("fold*")):
        raise InputError(f"{folder} holds a cross-validation with other settings or cases; use another folder")
    folder.mkdir(parents=True, exist_ok=True)
    write_bytes(file, stamp.encode())
