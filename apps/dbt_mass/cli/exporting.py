"""`dbt-mass export`."""

from pathlib import Path

import click

from dbt_mass.cli import options, workspace_options


@click.command("export", short_help="Write a workspace as a data set with pseudonyms.")
@workspace_options.workspace
@options.out("the data set")
@click.option("--labelled-only", is_flag=True, help="Leave out the scans that nobody has labelled.")
def command(folder: Path, out: Path, labelled_only: bool) -> None:
    """Write each case's pixels and latest labels, with no header and no patient's own id."""
    from dbt_mass.workspace.exporting import export
    from dbt_mass.workspace.store import Workspace

    exported = export(Workspace(folder), out, labelled_only)
    for problem in exported.problems:
        click.echo(f"Left out {problem}", err=True)
    click.echo(f"Wrote {len(exported.cases)} cases and {len(exported.versions)} labels to {out}")
    if exported.problems:
        raise SystemExit(1)
