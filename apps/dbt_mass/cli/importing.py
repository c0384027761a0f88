"""`dbt-mass import`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from dbt_mass.cli import workspace_options
from dbt_mass.cli.columns import in_columns
from dbt_mass.errors import InputError

if TYPE_CHECKING:
    from dbt_mass.workspace.store import Workspace


@click.command("import", short_help="Add scans, a data set or a MONAI Label folder to a workspace.")
@click.argument("folders", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path), metavar="FOLDER...")
@workspace_options.workspace
@workspace_options.importing
@click.option("--dry-run", is_flag=True, help="Only count the scans by hospital, vendor, kind, side and view.")
def command(folders: tuple[Path, ...], folder: Path, dry_run: bool, **settings: Any) -> None:
    """Add what is new. Scans stay where they are and are never changed; one that has moved is linked again.

    In a folder of scans, each subfolder is taken for a hospital. Exports and reports give it a pseudonym, unless
    --hospital-folders states that it is one.
    """
    from dbt_mass.workspace.store import Workspace

    if dry_run:
        del settings["test_patients"]
        problems = sum(_count(path, **settings) for path in folders)
    else:
        workspace = Workspace(folder, create=True)
        problems = sum(import_and_report(workspace, path, **settings) for path in folders)
    if problems:
        raise SystemExit(1)


def import_and_report(workspace: Workspace, path: Path, **settings: Any) -> int:
    """Returns the number of files that had a problem."""
    from dbt_mass.workspace.importing import import_path

    imported = import_path(workspace, path, **settings)
    for file, cause in imported.problems:
        _complain(file, cause)
    click.echo(imported.summary(), err=True)
    if count := imported.unstated_hospitals:
        click.echo(
            f"Subfolders taken for hospitals: {count}. Exports and reports give them pseudonyms. Import again with "
            "--hospital-folders to show their names, or with --hospital NAME if they are patients.",
            err=True,
        )
    return len(imported.problems)


def _count(path: Path, **settings: Any) -> int:
    from dbt_mass.cohort.progress import ScanProgress
    from dbt_mass.workspace.arrivals import find_arrivals

    arrivals, counts = find_arrivals(path, **settings), Counter[tuple[str, ...]]()
    with ScanProgress("Counting", len(arrivals)) as progress:
        for arrival in arrivals:
            try:
                origin = arrival.open().origin
                facts = arrival.hospital, origin.vendor, origin.kind, origin.side, arrival.view or origin.view
                counts[tuple(fact or "unknown" for fact in facts)] += 1
            except InputError as error:
                _complain(arrival.path, str(error))
            progress.advance()
    rows = [(*facts, count) for facts, count in sorted(counts.items())]
    click.echo(in_columns(("hospital", "vendor", "kind", "side", "view", "scans"), rows))
    return len(arrivals) - counts.total()


def _complain(file: Path, cause: str) -> None:
    click.echo(" ".join(f"{file}: {cause}".splitlines()), err=True)
