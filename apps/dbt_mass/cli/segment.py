"""`dbt-mass segment`."""

import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from dbt_mass.cli import options

if TYPE_CHECKING:
    from dbt_mass.cohort.batch import Done


@click.command("segment", short_help="Find and outline the masses in scans.")
@click.argument("inputs", nargs=-1, required=True, type=click.Path(readable=False, path_type=Path), metavar="INPUT...")
@options.out("the results")
@options.segmenting
@click.option("--stack", is_flag=True, help="Take the plain images of a folder as the slices of one volume.")
@click.option("--dicom", is_flag=True, help="Also write a DICOM Segmentation and report, which name the patient.")
@click.option("--dbtex", is_flag=True, help="Also write DBTex's table of predictions, which has patients' ids.")
@options.redo
@options.scheduler
def command(
    inputs: tuple[Path, ...], out: Path, stack: bool, scheduler: str | None, device: str, **chosen: Any
) -> None:
    """Find and outline the masses in files, folders or data sets.

    Writes summary.csv and, for each scan, a folder with findings.json, the masks and overlay.png.
    After an interruption, run the same command again to resume.
    """
    from dbt_mass.cohort.batch import Batch, Settings, segment_all, write_tables
    from dbt_mass.cohort.progress import ScanProgress
    from dbt_mass.cohort.sources import find_sources
    from dbt_mass.models.model import load_model
    from dbt_mass.parallel import in_parallel

    cluster, device = options.placing(scheduler, device)
    loads = partial(load_model, chosen["model"], "mass"), partial(load_model, chosen["region_model"], "regions")
    model, region_model = in_parallel(lambda load: load(device), loads)
    settings = Settings(model, region_model, chosen["voting"], chosen["threshold"], chosen["spacing"])
    sources = find_sources(options.as_workers_see(inputs, cluster), stack)
    finished: dict[int, Done] = {}
    with ScanProgress("Segmenting", len(sources)) as progress:
        batch = Batch(out, settings, chosen["dicom"], chosen["dbtex"], chosen["redo"], progress.within_scan)
        for index, done in segment_all(sources, batch, cluster):
            if done.error:
                progress.warn(f"{sources[index].path}: {done.error}")
            finished[index] = done
            progress.advance()
    outcomes = [finished[index] for index in range(len(sources))]
    write_tables(sources, outcomes, batch)
    click.echo(f"{_tally(outcomes)} Results: {out}")
    sys.exit(any(done.error for done in outcomes))


def _tally(outcomes: list[Done]) -> str:
    masses = [done.summary["masses"] for done in outcomes if done.summary]
    earlier = sum(done.was_finished for done in outcomes)
    skipped = f" ({earlier} were already finished)" if earlier else ""
    return f"Segmented {len(masses)} of {len(outcomes)} scans{skipped}; {sum(map(bool, masses))} with a mass."
