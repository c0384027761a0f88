"""`dbt-mass serve`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from dbt_mass.cli import options, workspace_options
from dbt_mass.cli.importing import import_and_report
from dbt_mass.errors import InputError

if TYPE_CHECKING:
    from dbt_mass.workspace.label_values import Kind
    from dbt_mass.workspace.store import Workspace


@click.command("serve", short_help="Serve a workspace to the page and to 3D Slicer.")
@workspace_options.workspace
@click.option("--studies", type=click.Path(path_type=Path), multiple=True, help="Import this folder first.")
@workspace_options.importing
@click.option("--host", default="127.0.0.1", show_default=True, help="Any wider address needs a key for each request.")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 takes any free port.")
@click.option(
    "--annotator",
    "annotators",
    metavar="NAME",
    multiple=True,
    help="Give this person a key. Those left out lose theirs.",
)
@click.option("--browser/--no-browser", default=None, help="Open the page.  [default: when run from a terminal]")
@options.models
def command(
    folder: Path,
    studies: tuple[Path, ...],
    host: str,
    port: int,
    annotators: tuple[str, ...],
    browser: bool | None,
    model: str | None,
    region_model: str,
    device: str,
    **importing: Any,
) -> None:
    """Serve the page and MONAI Label on one port. The workspace is made if there is none.

    A model that is named here for the first time becomes the workspace's current one.
    """
    from dbt_mass.server.run import serve
    from dbt_mass.workspace.store import Workspace

    workspace = Workspace(folder, create=True, device=device)

    def set_up() -> None:
        if model:
            _adopt(workspace, model, "mass")
        if click.get_current_context().get_parameter_source("region_model") != ParameterSource.DEFAULT:
            _adopt(workspace, region_model, "regions")
        for path in studies:
            try:
                import_and_report(workspace, path, **importing)
            except InputError as error:
                if path.exists() or not workspace.cases.count():
                    raise
                click.echo(f"{error}. Serving the cases that are known already.", err=True)

    serve(workspace, host, port, annotators, set_up, sys.stdout.isatty() if browser is None else browser)


def _adopt(workspace: Workspace, choice: str, task: Kind) -> None:
    named, current = workspace.models.adopt(choice, task).version, workspace.models.current(task).version
    if named != current:
        click.echo(f"The current {task} model stays {current}. To change it: dbt-mass models promote {named}", err=True)
