"""`dbt-mass segment`."""

import sys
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
    from tqdm import tqdm

    from dbt_mass.cohort.batch import Batch, Settings, segment_all, write_tables
    from dbt_mass.cohort.sources import find_sources
    from dbt_mass.models.model import load_model

    cluster, device = options.placing(scheduler, device)
    models = load_model(chosen["model"], "mass", device), load_model(chosen["region_model"], "regions", device)
    settings = Settings(*models, chosen["voting"], chosen["threshold"], chosen["spacing"])
    sources = find_sources(options.as_workers_see(inputs, cluster), stack)
    finished: dict[int, Done] = {}
    with tqdm(total=len(sources), unit="scan", disable=None, leave=False) as bar:

        def progress(done: int, total: int) -> None:
            if total > 1:
                bar.set_postfix_str(f"slice {done} of {total}")

        batch = Batch(out, settings, chosen["dicom"], chosen["dbtex"], chosen["redo"], progress)
        for index, done in segment_all(sources, batch, cluster):
            if done.error:
                bar.write(" ".join(f"{sources[index].path}: {done.error}".splitlines()), file=sys.stderr)
            finished[index] = done
            bar.update()
    outcomes = [finished[index] for index in range(len(sources))]
    write_tables(sources, outcomes, batch)
    click.echo(f"{_tally(outcomes)} Results: {out}")
    sys.exit(any(done.error for done in outcomes))


def _tally(outcomes: list["Done"]) -> str:
    masses = [done.summary["masses"] for done in outcomes if done.summary]
    earlier = sum(done.was_finished for done in outcomes)
    skipped = f" ({earlier} were already finished)" if earlier else ""
    return f"Segmented {len(masses)} of {len(outcomes)} scans{skipped}; {sum(map(bool, masses))} with a mass."
