"""`dbt-mass models`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from dbt_mass.cli import options
from dbt_mass.cli.columns import in_columns
from dbt_mass.cli.workspace_options import DEFAULT_FOLDER

if TYPE_CHECKING:
    from dbt_mass.workspace.label_values import Kind
    from dbt_mass.workspace.store import Workspace


def _remember(context: click.Context, _option: click.Parameter, folder: Path | None) -> None:
    if folder:
        context.meta["workspace"] = folder


# It may stand before or after the subcommand.
workspace_option = click.option(
    "--workspace",
    type=click.Path(file_okay=False, path_type=Path),
    callback=_remember,
    expose_value=False,
    help=f"The folder of cases, labels and models.  [default: {DEFAULT_FOLDER}]",
)


def _workspace() -> Workspace:
    from dbt_mass.workspace.store import Workspace

    return Workspace(click.get_current_context().meta.get("workspace", DEFAULT_FOLDER))


@click.group("models", invoke_without_command=True, short_help="List, compare, promote, roll back and export models.")
@workspace_option
@click.pass_context
def command(context: click.Context) -> None:
    """Manage a workspace's model versions. A running server takes up a change at its next request."""
    if context.invoked_subcommand is None:
        context.invoke(list_models)


@command.command("list")
@workspace_option
def list_models() -> None:
    """List every version."""
    models = _workspace().models
    rows = [(m.version, m.task, "current" * (m == models.current(m.task)), m.time[:10], m.note) for m in models.all()]
    click.echo(in_columns(("version", "task", "", "added", "note"), rows))


@command.command()
@click.argument("version")
@click.argument("other", required=False)
@click.option("--test", is_flag=True, help="Use the locked test patients. Choosing a model by them spoils them.")
@workspace_option
def compare(version: str, other: str | None, test: bool) -> None:
    """Score VERSION against OTHER, or the current model, on the validation labels."""
    from dbt_mass.workspace.promotion import MERIT, compare_versions

    workspace = _workspace()
    task = workspace.models[version].task
    other = other or workspace.models.current(task).version
    split = "test" if test else "validation"
    verdict = compare_versions(workspace, version, other, split)
    gaps = [("all", verdict.overall), *verdict.by_hospital.items()]
    rows = [(name, g.patients, f"{g.new:.3f}", f"{g.current:.3f}", f"{g.ahead:.0%}") for name, g in gaps if g]
    if rows:
        click.echo(f"{MERIT[task].capitalize()}, on {split} patients:")
        click.echo(in_columns(("hospital", "patients", version, other, "first ahead in resamples"), rows))
    else:
        click.echo(f"No {split} patient has a label that can judge both models.")
    click.echo(f"{version} {'is better' if verdict.promote else 'would not be promoted'}: {verdict.reason}.")


@command.command()
@click.argument("version")
@workspace_option
def promote(version: str) -> None:
    """Make VERSION current, whatever its figures."""
    model = _workspace().models.promote(version)
    click.echo(f"The current {model.task} model is {model.version}.")


@command.command()
@click.option("--task", type=click.Choice(("mass", "regions")), default="mass", show_default=True)
@workspace_option
def rollback(task: Kind) -> None:
    """Undo the last promotion."""
    model = _workspace().models.roll_back(task)
    click.echo(f"The current {model.task} model is {model.version}.")


@command.command("export")
@click.argument("version", required=False)
@options.out("the model")
@workspace_option
def export_model(version: str | None, out: Path) -> None:
    """Write VERSION, a model's folder or the current mass model for another hospital. It names no patient."""
    from dbt_mass.models.card import CARD_FILE, read_card
    from dbt_mass.workspace.model_store import copy_model

    if version and Path(version, CARD_FILE).is_file():
        folder = Path(version)
    else:
        models = _workspace().models
        folder = (models[version] if version else models.current("mass")).folder
    copy_model(folder, out, to_share=True)
    card = read_card(out)
    click.echo(options.how_to_use(card.version, card.recipe.task, out))
