"""`dbt-mass train`."""

from pathlib import Path
from typing import Any

import click

from dbt_mass.cli import options
from dbt_mass.cli.headlines import headlines


@click.command("train", short_help="Train a model on labelled data sets.")
@options.datasets
@options.out("the model")
@click.option(
    "--recipe",
    metavar="NAME|FILE",
    default="default",
    show_default=True,
    help="default or lai2020 for masses, regions or zhou2022 for regions, or a TOML file.",
)
@click.option("--start-from", metavar="MODEL", help="Fine-tune a model: a folder, or default, unet or deeplab.")
@options.training
def command(
    datasets: tuple[Path, ...], out: Path, recipe: str, start_from: str | None, device: str, **changes: Any
) -> None:
    """Train a mass or region model. Test rows are never used, and some patients are held out for validation.

    After an interruption, run the same command again to resume.
    """
    from tqdm import tqdm

    from dbt_mass.cohort.dataset import read_datasets
    from dbt_mass.models.model import load_model
    from dbt_mass.models.recipes import load_recipe

    settings = load_recipe(recipe, options.all_changes(**changes))
    cases = [case for dataset in read_datasets(datasets).values() for case in dataset]
    parent = load_model(start_from, settings.task, "cpu") if start_from else None

    from dbt_mass.training.train import train  # Last, so that a typing mistake need not wait for torch.

    card = train(cases, settings, out, parent, device, tqdm.write)
    click.echo(f"On the validation patients:\n{headlines(card.figures['validation'], {})}")
    click.echo(f"Use it with --{'model' if settings.task == 'mass' else 'region-model'} {out}")
