"""`dbt-mass backup`."""

from pathlib import Path

import click

from dbt_mass.cli import options, workspace_options


@click.command("backup", short_help="Copy a workspace, even while it is served.")
@workspace_options.workspace
@options.out("the copy")
def command(folder: Path, out: Path) -> None:
    """Copy every label version, model and upload. The copy is a workspace: to restore it, serve it or copy it back."""
    from dbt_mass.workspace.store import Workspace

    Workspace(folder).back_up(out)
    click.echo(f"Copied the workspace to {out}")
