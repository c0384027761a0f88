"""HTML from templates/. Everything that goes into one is escaped."""

import base64
from typing import Any

import jinja2

from dbt_mass.imaging.finding import Size

_TEMPLATES = jinja2.Environment(
    # The report extends the evaluation reports' page.
    loader=jinja2.ChoiceLoader([jinja2.PackageLoader(name) for name in ("dbt_mass_webui", "dbt_mass.evaluation")]),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(f"{template}.html").render(values)


def part(name: str, *arguments: Any) -> str:
    """One of the small macros of parts.html."""
    return str(getattr(_TEMPLATES.get_template("parts.html").module, name)(*arguments))


def diameter(size: Size) -> str:
    return f"{size.diameter_px:.0f} px" if size.diameter_mm is None else f"{size.diameter_mm:.1f} mm"


def as_base64(content: bytes) -> str:
    return base64.b64encode(content).decode()


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'' if count == 1 else 'es' if thing.endswith('s') else 's'}"


_TEMPLATES.filters.update(diameter=diameter, counted=counted, base64=as_base64)
