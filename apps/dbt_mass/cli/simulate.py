"""`dbt-mass simulate`."""

from pathlib import Path
from typing import Any

import click

from dbt_mass.cli import options
from dbt_mass.cli.columns import in_columns

IMAGENET = "imagenet"
HELD_OUT = 0.3  # of patients, where the table names no validation rows


def _counts(_context: click.Context, _option: click.Parameter, text: str) -> list[int]:
    parts = text.replace(",", " ").split()
    if not parts or not all(part.isdecimal() and int(part) for part in parts):
        raise click.BadParameter("write whole numbers, as 15,30,60")
    return sorted(set(map(int, parts)))


@click.command("simulate", short_help="Measure which strategy needs the fewest labels.")
@options.datasets
@options.out("the curves")
@click.option("--labels", "counts", default="15,30,60", show_default=True, callback=_counts, help="After each round.")
@click.option("--seeds", type=click.IntRange(1), default=3, show_default=True, help="Repeats of each strategy.")
@options.model_option(
    "--start-from", metavar="MODEL", default="default", show_default=True, help=f"A model, or {IMAGENET}."
)
@options.together(options.changes, options.epochs, options.device)
def command(
    datasets: tuple[Path, ...], out: Path, counts: list[int], seeds: int, start_from: str, device: str, **changes: Any
) -> None:
    """Hide the labels of data sets or a workspace, let each strategy ask for them, and retrain after each round.

    Validation patients score the models, and test patients are left alone. Run it again to resume.
    """
    from dbt_mass.cohort.case import Case
    from dbt_mass.cohort.dataset import read_dataset
    from dbt_mass.cohort.split import hold_out
    from dbt_mass.errors import InputError
    from dbt_mass.formats.scratch import temporary_folder
    from dbt_mass.models.model import load_model
    from dbt_mass.models.recipes import load_recipe
    from dbt_mass.training.train import labelled
    from dbt_mass.workspace.as_dataset import labelled_cases, within_reach
    from dbt_mass.workspace.promotion import unseen
    from dbt_mass.workspace.simulation import Simulation
    from dbt_mass.workspace.simulation_report import write_report
    from dbt_mass.workspace.store import Workspace, is_workspace
    from dbt_mass.workspace.strategies import CHOICES
    from dbt_mass.workspace.training_plan import continuing

    start = None if start_from.lower() == IMAGENET else load_model(start_from, "mass", device)
    settings = options.all_changes(seed=None, **changes)
    recipe = continuing(start, 0, settings) if start else load_recipe("default", ["schedule.epochs=3", *settings])
    with temporary_folder() as masks:
        cases: list[Case] = []
        for number, path in enumerate(dict.fromkeys(path.resolve() for path in datasets)):
            if is_workspace(path):
                stored = labelled_cases(Workspace(path), "mass", masks / str(number), ("train", "validation"))
                cases += within_reach(stored, click.echo)
            else:
                cases += read_dataset(path)
        if start and not (cases := unseen(cases, start)):
            raise InputError(f"the model to start from has trained on all these patients; use --start-from {IMAGENET}")
        pool, held_out = hold_out(labelled(cases, recipe), HELD_OUT, 0)
        click.echo(f"{len(pool)} scans to choose from, and {len(held_out)} to score on.")
        curves = Simulation(pool, held_out, counts, recipe, start, out, device).run(list(CHOICES), seeds, click.echo)
    header = ["strategy", *(f"{count} labels" for count in counts), "labels to reach random's last"]
    click.echo(in_columns(header, write_report(curves, counts, out)))
