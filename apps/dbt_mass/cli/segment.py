"""`dbt-mass segment`."""

import sys
from pathlib import Path
from typing import Any

import click

from dbt_mass.cli import options


@click.command("segment", short_help="Find and outline the masses in scans.")
@click.argument("inputs", nargs=-1, required=True, type=click.Path(readable=False, path_type=Path), metavar="INPUT...")
@options.out("the results")
@options.segmenting
@click.option("--stack", is_flag=True, help="Take the plain images of a folder as the slices of one volume.")
def command(
    inputs: tuple[Path, ...], out: Path, stack: bool, model: str | None, region_model: str, **settings: Any
) -> None:
    """Find and outline the masses in files, folders or data sets.

    Writes summary.csv and, for each scan, a folder with findings.json, the masks and overlay.png.
    """
    from tqdm import tqdm

    from dbt_mass.cohort.batch import SUMMARY_COLUMNS, SUMMARY_FILE, segment_all
    from dbt_mass.cohort.sources import find_sources
    from dbt_mass.formats.spreadsheet import write_csv
    from dbt_mass.models.model import load_model
    from dbt_mass.segmentation.pipeline import segment

    settings["model"] = load_model(model, "mass", settings["device"])
    settings["region_model"] = load_model(region_model, "regions", settings["device"])
    sources = find_sources(inputs, stack)
    out.mkdir(parents=True, exist_ok=True)
    rows = []
    with tqdm(total=len(sources), unit="scan", disable=None, leave=False) as bar:

        def progress(done: int, total: int) -> None:
            if total > 1:
                bar.set_postfix_str(f"slice {done} of {total}")

        for row in segment_all(sources, out, lambda scan: segment(scan, progress=progress, **settings)):
            if "error" in row:
                bar.write(" ".join(f"{row['file']}: {row['error']}".splitlines()), file=sys.stderr)
            rows.append(row)
            bar.update()
    write_csv(out / SUMMARY_FILE, rows, SUMMARY_COLUMNS)
    masses = [row["masses"] for row in rows if "error" not in row]
    click.echo(f"Segmented {len(masses)} of {len(rows)} scans; {sum(map(bool, masses))} with a mass. Results: {out}")
    sys.exit(len(masses) < len(rows))
