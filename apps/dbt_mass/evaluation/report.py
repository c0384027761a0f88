"""Self-contained HTML reports: no script, and every picture inside the file."""

import base64
from collections.abc import Mapping, Sequence
from typing import Any

import jinja2

from dbt_mass.evaluation.curves import Curve
from dbt_mass.evaluation.outcomes import Outcome
from dbt_mass.evaluation.plots import plot

GALLERY = 24
OTHER_MODEL = "other model"  # Its curves go by this name, beside those of each voting scheme.
CURVE_TITLES = {
    "froc": "FROC",
    "dbtex_froc": "FROC of volumes, by the DBTex rule",
    "finding_roc": "ROC of findings",
    "scan_roc": "ROC of scans",
    "pixel_roc": "ROC of pixels",
}


def render(template: str, **values: Any) -> str:
    pages = jinja2.Environment(loader=jinja2.PackageLoader("dbt_mass.evaluation"), autoescape=True, trim_blocks=True)
    pages.filters["base64"] = lambda content: base64.b64encode(content).decode()
    return pages.get_template(template).render(values)


def evaluation_report(
    metrics: Mapping[str, Any], curves: Mapping[str, Mapping[str, Curve]], outcomes: Sequence[Outcome]
) -> str:
    plots = {}
    for name, title in CURVE_TITLES.items():
        lines = {label: named[name] for label, named in curves.items() if name in named}
        if lines and name == "pixel_roc":  # Pixels are not voted on.
            titles = {metrics["settings"]["voting"]: "this model", OTHER_MODEL: OTHER_MODEL}
            lines = {titles[label]: curve for label, curve in lines.items() if label in titles}
        if lines:
            plots[title] = plot(title, lines, froc=name.endswith("froc"))
    mistakes = sorted(
        ((outcome.case.image.name, mistake) for outcome in outcomes for mistake in outcome.mistakes),
        key=lambda named: named[1].score or 0,
    )
    return render(
        "evaluation.html",
        metrics=metrics,
        names=[name for name, value in metrics.items() if isinstance(value, int | float)],
        plots=plots,
        misses=[named for named in mistakes if named[1].is_miss][:GALLERY],
        false_positives=[named for named in reversed(mistakes) if not named[1].is_miss][:GALLERY],
    )
