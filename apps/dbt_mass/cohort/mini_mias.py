"""mini-MIAS as it is distributed: `mdb001.pgm` and so on, beside `Info.txt`."""

import logging
import re
from collections import defaultdict
from pathlib import Path

from dbt_mass.cohort.case import Case, Mark
from dbt_mass.errors import InputError, naming, reading
from dbt_mass.formats.kinds import format_of, scan_name, visible_entries
from dbt_mass.formats.reader import read
from dbt_mass.imaging.box import Box
from dbt_mass.imaging.scan import Spacing

# name, tissue, class and, unless it is normal, severity, x, y and radius. The file's other lines are prose.
FILM = re.compile(r"^[ \t]*mdb(\d{3})[ \t]+[FGD][ \t]+(\w+)(.*)$", re.IGNORECASE | re.MULTILINE)
CIRCLE = re.compile(r"\s*[BM]\s+(\d+)\s+(\d+)\s+(\d+)\s*", re.IGNORECASE)
MASSES, OTHER_FINDINGS = ("CIRC", "SPIC", "MISC"), ("CALC", "ARCH", "ASYM")
SIDE, PIXEL_MM, SITE = 1024, 0.2, "mias"

log = logging.getLogger(__name__)


def is_in(folder: Path) -> bool:
    return FILM.search(_info(folder)) is not None


def read_cases(folder: Path, labels: bool = True) -> list[Case]:
    """The films that are here. Each patient has two, with consecutive numbers."""
    findings = defaultdict(list)
    for number, kind, rest in FILM.findall(_info(folder)):
        findings[int(number)].append((kind.upper(), rest))
    images, cases = _images(folder), []
    for number, own in findings.items():
        if image := images.get(f"mdb{number:03}"):
            with naming(f"Info.txt, mdb{number:03}"):
                marks = _marks(own, image) if labels else None
            patient, spacing = f"{SITE}-{(number + 1) // 2:03}", Spacing.of(PIXEL_MM)
            cases.append(Case(image, patient, SITE, view="MLO", spacing=spacing, marks=marks))
    if not cases:
        raise InputError("none of the films that Info.txt lists is in this folder")
    if len(cases) < len(findings):
        log.warning(f"mini-MIAS: {len(cases)} of the {len(findings)} listed films are here; the rest are left out.")
    return cases


def _info(folder: Path) -> str:
    """Empty if there is none."""
    with reading():
        path = next((path for path in folder.iterdir() if path.name.lower() == "info.txt" and path.is_file()), None)
        return path.read_text(encoding="utf-8-sig", errors="replace") if path else ""


def _images(folder: Path) -> dict[str, Path]:
    """Beside the table or, failing that, one folder down."""
    below = [path for entry in visible_entries(folder) if entry.is_dir() for path in visible_entries(entry)]
    films = (path for path in (*below, *visible_entries(folder)) if path.name.lower().startswith("mdb"))
    return {scan_name(path).lower(): path for path in films if path.is_file() and format_of(path)}


def _marks(findings: list[tuple[str, str]], image: Path) -> tuple[Mark, ...] | None:
    """None if a finding has no circle, which leaves the film neither normal nor marked."""
    if unknown := {kind for kind, _ in findings} - {"NORM", *MASSES, *OTHER_FINDINGS}:
        raise InputError(f"{min(unknown)} is not one of mini-MIAS's classes")
    circles = [(kind, CIRCLE.fullmatch(rest)) for kind, rest in findings if kind != "NORM"]
    if circles and read(image).shape != (1, SIDE, SIDE):
        raise InputError(f"its circles are for a film of {SIDE} x {SIDE} pixels, which this is not")
    marks = [Mark(_box(*map(int, circle.groups())), kind in MASSES) for kind, circle in circles if circle]
    return tuple(marks) if len(marks) == len(circles) else None


def _box(x: int, y: int, radius: int) -> Box:
    """The table's origin is the bottom left."""
    return Box(x - radius, SIDE - y - radius, max(2 * radius, 1), max(2 * radius, 1))
