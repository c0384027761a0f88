"""Options of the commands that work on a workspace."""

from pathlib import Path

import click

from dbt_mass.cli.options import together

DEFAULT_FOLDER = "dbt-mass-workspace"

workspace = click.option(
    "--workspace",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    default=DEFAULT_FOLDER,
    show_default=True,
    help="The folder of cases, labels and models.",
)
importing = together(
    click.option("--stack", is_flag=True, help="The plain images of each folder are the slices of one volume."),
    click.option("--hospital", metavar="NAME", help="All scans are this hospital's, and a subfolder is a patient."),
    click.option(
        "--hospital-folders", is_flag=True, help="Each subfolder has its hospital's name, which exports may show."
    ),
    click.option(
        "--test-patients",
        type=click.IntRange(0),
        default=0,
        help="Lock this many random patients of each hospital as a test set.",
    ),
)
