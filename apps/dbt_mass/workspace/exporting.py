"""A workspace as a data set with pseudonyms, which imports back with the same labels, patients and splits."""

from dataclasses import asdict, dataclass, field
from pathlib import Path

from dbt_mass.cohort.progress import ScanProgress
from dbt_mass.errors import InputError
from dbt_mass.formats.integers import written_compactly
from dbt_mass.formats.spreadsheet import write_csv
from dbt_mass.imaging.finding import drawn
from dbt_mass.parallel import in_parallel
from dbt_mass.workspace.arrivals import VERSIONS_TABLE
from dbt_mass.workspace.as_dataset import as_case, write_pixels
from dbt_mass.workspace.cases import StoredCase
from dbt_mass.workspace.folders import filled_whole
from dbt_mass.workspace.label_values import MassLabel
from dbt_mass.workspace.model_store import TASKS
from dbt_mass.workspace.store import Workspace

Rows = list[dict[str, object]]


@dataclass
class Exported:
    cases: Rows = field(default_factory=list)
    boxes: Rows = field(default_factory=list)
    versions: Rows = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def export(workspace: Workspace, out: Path, labelled_only: bool = False) -> Exported:
    """Each case's latest labels. One whose scan is out of reach is left out and named in `problems`."""
    cases = [case for case in workspace.cases.all() if not labelled_only or workspace.labels.history(case.id)]
    if not cases:
        raise InputError(f"the workspace has no {'labelled ' * labelled_only}case to export")
    with filled_whole(out, last="cases.csv") as partial:
        return _export_cases(workspace, cases, partial)


def _export_cases(workspace: Workspace, cases: list[StoredCase], out: Path) -> Exported:
    everything = Exported()
    with ScanProgress("Exporting", len(cases)) as progress:
        for one in in_parallel(lambda case: _export_case(workspace, case, out), cases):
            for name, rows in vars(one).items():
                getattr(everything, name).extend(rows)
            progress.advance()
    write_csv(out / "boxes.csv", everything.boxes, ["image", "x", "y", "width", "height", "z", "depth", "kind"])
    write_csv(out / VERSIONS_TABLE, everything.versions, ["image", "kind", "author", "time", "model", "unsure"])
    write_csv(out / "cases.csv", everything.cases, ["image"])
    return everything


def _export_case(workspace: Workspace, stored: StoredCase, out: Path) -> Exported:
    def named(path: Path | None) -> str:
        return path.relative_to(out).as_posix() if path else ""

    try:
        scan = stored.scan()
        image = named(written_compactly(scan, lambda pixels: write_pixels(pixels, out / "images" / stored.id)))
    except InputError as error:
        for begun in out.glob(f"images/{stored.id}.*"):
            begun.unlink()
        return Exported(problems=[f"case {stored.id}: {str(error).removeprefix(f'case {stored.id}: ')}"])
    versions = [version for kind in TASKS if (version := workspace.labels.latest(stored.id, kind))]
    labels = [workspace.labels.content(version.id) for version in versions]
    case, spacing, one = as_case(workspace, stored, labels, out, scan), scan.spacing, Exported()
    square = spacing if spacing and spacing.x == spacing.y else None
    one.cases.append(
        {
            "image": image,
            "patient": case.patient,
            "site": case.site,
            "split": case.split,
            "read": case.was_read,
            "mask": named(case.mask),
            "mass_only": case.mass_only,
            "regions": named(case.regions),
            "view": case.view,
            "spacing_mm": square and square.x,
            "slice_spacing_mm": square and square.z,
        }
    )
    for mark in case.marks or ():
        box = asdict(mark.box) | ({} if mark.has_slice else {"z": None, "depth": None})
        one.boxes.append({"image": image, **box, "kind": "mass" if mark.is_mass else "other"})
    for version, label in zip(versions, labels, strict=True):
        doubts = label.unsure if isinstance(label, MassLabel) else ()
        unsure = write_pixels(drawn(doubts, scan), out / "unsure" / stored.id) if doubts else None
        who = {name: getattr(version, name) for name in ("kind", "author", "time", "model")}
        one.versions.append({"image": image, **who, "unsure": named(unsure)})
    return one
