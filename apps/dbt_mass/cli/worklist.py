"""`dbt-mass worklist`."""

from pathlib import Path

import click

from dbt_mass.cli import workspace_options


@click.command("worklist", short_help="Set the order in which cases are read.")
@click.argument("table", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@workspace_options.workspace
def command(table: Path, folder: Path) -> None:
    """Give the strategy `worklist` a CSV with a column case, image or patient, and site where names repeat."""
    from dbt_mass.workspace.store import Workspace
    from dbt_mass.workspace.worklist import set_worklist

    click.echo(f"The worklist has {set_worklist(Workspace(folder), table)} cases.")
