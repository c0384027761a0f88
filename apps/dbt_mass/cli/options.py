"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from dbt_mass.choices import DEVICES, REGION_MODELS, VOTING_SCHEMES

if TYPE_CHECKING:
    from dbt_mass.cohort.spread import Cluster
    from dbt_mass.imaging.scan import Spacing

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def _one_model(context: click.Context, option: click.Parameter, choice: str | None) -> str | None:
    from dbt_mass.models.card import CARD_FILE

    typed = context.get_parameter_source(str(option.name)) is click.ParameterSource.COMMANDLINE
    if typed and choice in ("default", *REGION_MODELS) and Path(str(choice), CARD_FILE).is_file():
        raise click.BadParameter(
            f"{choice} is a shipped model and a folder here; write ./{choice}, or rename the folder"
        )
    return choice


def model_option(name: str, **settings: Any) -> Decorator:
    """A shipped model's name or a model's folder, and never both."""
    return click.option(name, callback=_one_model, **settings)


def how_to_use(model: str, task: str, folder: Path) -> str:
    """The folder is spelled so that it cannot be taken for a shipped model's name."""
    option = {"mass": "--model", "regions": "--region-model"}.get(task)
    spelled = f"./{folder}" if len(folder.parts) == 1 else folder
    return f"Use {model} with {option} {spelled}" if option else f"Model: {folder}"


def _spacing(_context: click.Context, _option: click.Parameter, text: str | None) -> Spacing | None:
    if text is None:
        return None
    from dbt_mass.imaging.scan import Spacing

    try:
        match [float(part) for part in text.split(",")]:
            case [pixel]:
                return Spacing(pixel, pixel)
            case [pixel, between]:
                return Spacing(pixel, pixel, between)
            case [across, down, between]:
                return Spacing(across, down, between)
    except ValueError:
        pass
    raise click.BadParameter("write positive millimetres with a decimal point, as 0.1 or 0.1,1 or 0.1,0.1,1")


def together(*options: Decorator) -> Decorator:
    def apply(command: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            command = option(command)
        return command

    return apply


def out(holds: str) -> Decorator:
    return click.option(
        "--out", required=True, type=click.Path(file_okay=False, path_type=Path), help=f"Folder for {holds}."
    )


datasets = click.argument("datasets", nargs=-1, required=True, type=click.Path(path_type=Path), metavar="DATASET...")
device = click.option(
    "--device",
    type=click.Choice(DEVICES),
    default="auto",
    show_default=True,
    help="auto uses a CUDA GPU if there is one.",
)
models = together(
    model_option("--model", metavar="DIR", help="A trained mass model.  [default: the shipped one]"),
    model_option(
        "--region-model",
        metavar=f"[{'|'.join(REGION_MODELS)}|DIR]",
        default=REGION_MODELS[0],
        show_default=True,
        help="The network that separates breast, muscle and background.",
    ),
    device,
)
segmenting = together(
    models,
    click.option(
        "--voting",
        type=click.Choice(VOTING_SCHEMES, case_sensitive=False),
        help="How a candidate is scored.  [default: the model's best]",
    ),
    click.option(
        "--threshold",
        type=click.FloatRange(0, 1),
        help="The lowest score that is accepted.  [default: the model's own for the scheme]",
    ),
    click.option(
        "--spacing",
        metavar="PIXEL[,SLICE]",
        callback=_spacing,
        help="Millimetres a pixel, and between slices, in place of what files and tables say.",
    ),
)
redo = click.option("--redo", is_flag=True, help="Do not skip the scans that an earlier run finished.")
scheduler = click.option(
    "--scheduler", metavar="ADDRESS", help="Run on the workers of this Dask scheduler, which must see the same files."
)
changes = click.option("--set", "changes", metavar="NAME=VALUE", multiple=True, help="Change a setting of the recipe.")
epochs = click.option("--epochs", type=click.IntRange(1), help="Short for --set schedule.epochs=N.")
seed = click.option("--seed", type=click.IntRange(0), help="Short for --set seed=N.")
training = together(changes, epochs, seed, device)


def all_changes(changes: tuple[str, ...], epochs: int | None, seed: int | None) -> list[str]:
    short = {"schedule.epochs": epochs, "seed": seed}
    return [*changes, *(f"{name}={value}" for name, value in short.items() if value is not None)]


def placing(scheduler: str | None, device: str) -> tuple[Cluster | None, str]:
    """The cluster, if any, and this machine's own device. With a cluster, `device` is the workers'."""
    from dbt_mass.cohort.spread import Cluster

    return (Cluster(scheduler, device), "cpu") if scheduler else (None, device)


def as_workers_see(paths: tuple[Path, ...], cluster: Cluster | None) -> list[Path]:
    """A cluster's workers have working folders of their own."""
    return [path.absolute() if cluster else path for path in paths]
