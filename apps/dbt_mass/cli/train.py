"""`dbt-mass train`."""

import os
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from dbt_mass.cli import options
from dbt_mass.cli.headlines import headlines
from dbt_mass.cli.workspace_options import DEFAULT_FOLDER

if TYPE_CHECKING:
    from dbt_mass.cohort.case import Case
    from dbt_mass.models.card import Card
    from dbt_mass.models.recipe import Recipe

FOLDER = click.Path(file_okay=False, path_type=Path)


@click.command("train", short_help="Train a model on data sets, or retrain a workspace's.")
@click.argument("datasets", nargs=-1, type=click.Path(path_type=Path), metavar="[DATASET...]")
@click.option("--out", type=FOLDER, help="With data sets: the folder for the model.")
@options.model_option(
    "--start-from", metavar="MODEL", help="With data sets: fine-tune a folder, or default, unet or deeplab."
)
@click.option(
    "--processes",
    type=click.IntRange(1),
    default=1,
    show_default=True,
    help="With data sets: share each batch among this many processes, one a GPU if there are GPUs.",
)
@click.option("--workspace", "folder", type=FOLDER, help=f"Without data sets.  [default: {DEFAULT_FOLDER}]")
@click.option("--task", type=click.Choice(("mass", "regions")), help="With a workspace.  [default: mass]")
@click.option("--hospital", "hospitals", metavar="NAME", multiple=True, help="With a workspace: train on these only.")
@click.option(
    "--recipe",
    metavar="NAME|FILE",
    help="default, refine or lai2020 for masses, regions or zhou2022 for regions, or a TOML file.  "
    "[default: default; with a workspace, fine-tune]",
)
@options.training
def command(
    datasets: tuple[Path, ...],
    out: Path | None,
    start_from: str | None,
    processes: int,
    folder: Path | None,
    task: str | None,
    hospitals: tuple[str, ...],
    recipe: str | None,
    device: str,
    **changes: Any,
) -> None:
    """Train a mass or region model. Test rows are never used, and some patients are held out for validation.

    In a workspace, training starts from the current model, and the result becomes current only if it is better.
    After an interruption, run the same command again to resume.
    """
    from dbt_mass.workspace.store import is_workspace

    if len(datasets) == 1 and is_workspace(datasets[0]):
        folder, datasets = datasets[0], ()
    if not datasets:
        if out or start_from:
            raise click.UsageError("--out and --start-from need a DATASET; a workspace keeps its own models")
        if processes > 1:
            raise click.UsageError("--processes needs a DATASET; a workspace trains in one process")
        _retrain(folder or Path(DEFAULT_FOLDER), task, hospitals, recipe, options.all_changes(**changes), device)
    elif folder or task or hospitals:
        raise click.UsageError("--workspace, --task and --hospital cannot go with a DATASET")
    elif out is None:
        raise click.UsageError("Missing option '--out'.")
    else:
        _train(datasets, out, recipe or "default", start_from, options.all_changes(**changes), device, processes)


def _retrain(
    folder: Path, task: str | None, hospitals: tuple[str, ...], recipe: str | None, changes: list[str], device: str
) -> None:
    from tqdm import tqdm

    from dbt_mass.models.recipes import load_recipe
    from dbt_mass.workspace.retraining import retrain
    from dbt_mass.workspace.store import Workspace
    from dbt_mass.workspace.training_plan import FINE_TUNE, Request

    recipe = recipe or FINE_TUNE
    task = task or ("mass" if recipe == FINE_TUNE else load_recipe(recipe).task)
    # A server may resume this from another working folder.
    recipe = str(Path(recipe).resolve()) if Path(recipe).is_file() else recipe
    request = Request("regions" if task == "regions" else "mass", recipe, hospitals, None, tuple(changes))
    retrain(Workspace(folder, device=device), request, tqdm.write)


def _train(
    datasets: tuple[Path, ...],
    out: Path,
    recipe: str,
    start_from: str | None,
    changes: list[str],
    device: str,
    processes: int,
) -> None:
    from dbt_mass.cohort.dataset import read_datasets
    from dbt_mass.models.recipes import load_recipe
    from dbt_mass.training.launch import in_team

    settings = load_recipe(recipe, changes)
    cases = [case for dataset in read_datasets(datasets).values() for case in dataset]
    card = in_team(partial(_take_part, cases, settings, out, start_from, device), processes, device)
    if os.environ.get("RANK", "0") != "0":  # Under torchrun, one process speaks for all.
        return
    click.echo(f"On the validation patients:\n{headlines(card.figures['validation'], {})}")
    click.echo(options.how_to_use("it", settings.task, out))


def _take_part(cases: list[Case], recipe: Recipe, out: Path, start_from: str | None, device: str) -> Card:
    from tqdm import tqdm

    from dbt_mass.models.model import load_model

    parent = load_model(start_from, recipe.task, "cpu") if start_from else None

    from dbt_mass.training.train import train  # Last, so that a typing mistake need not wait for torch.

    return train(cases, recipe, out, parent, device, tqdm.write)
