"""`dbt-mass evaluate`."""

from pathlib import Path
from typing import Any

import click

from dbt_mass.cli import options
from dbt_mass.cli.headlines import headlines


@click.command("evaluate", short_help="Score a model on labelled data sets.")
@options.datasets
@options.out("the figures and the report")
@options.segmenting
@options.model_option(
    "--against", metavar="DIR", help="Compare with this mass model (or default), at its own threshold."
)
@options.model_option("--against-regions", metavar="MODEL", help="Compare with this region model.")
@options.redo
@options.scheduler
def command(
    datasets: tuple[Path, ...], out: Path, against: str | None, against_regions: str | None, **settings: Any
) -> None:
    """Score a model on the test rows of data sets, or on all rows where there is no split.

    Writes metrics.json, report.html, curves.csv and scans.csv.
    After an interruption, run the same command again to resume.
    """
    from dbt_mass.cohort.dataset import read_datasets
    from dbt_mass.evaluation.evaluate import Contender, evaluate, rows_to_score
    from dbt_mass.models.model import load_model

    cluster, device = options.placing(settings["scheduler"], settings["device"])

    def contender(mass: str | None, regions: str, threshold: float | None) -> Contender:
        model = load_model(mass, "mass", device)
        region_model = load_model(regions, "regions", device)
        return Contender(model, region_model, settings["voting"] or model.card.voting, threshold)

    found = read_datasets(options.as_workers_see(datasets, cluster))
    cases = [case for dataset in found.values() for case in rows_to_score(dataset)]
    model, region_model, threshold = settings["model"], settings["region_model"], settings["threshold"]
    other = None
    if against or against_regions:
        other = contender(against or model, against_regions or region_model, None if against else threshold)
    ours = contender(model, region_model, threshold)
    metrics = evaluate(cases, ours, out, other, settings["spacing"], cluster, settings["redo"])
    click.echo(f"On {metrics['images']} scans, with 95% intervals:\n{headlines(metrics, metrics['intervals'])}")
    if gaps := metrics.get("comparison"):
        click.echo(f"Minus the other model:\n{headlines(gaps['difference'], gaps['intervals'])}")
    click.echo(f"Report: {out / 'report.html'}")
