"""Stored cases and their latest labels as a data set's rows, for training, evaluation and export."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from PIL import Image

from dbt_mass.cohort.case import Case
from dbt_mass.formats.nifti_writer import write_nifti
from dbt_mass.imaging.finding import drawn
from dbt_mass.imaging.scan import Scan
from dbt_mass.parallel import in_parallel
from dbt_mass.workspace.cases import StoredCase
from dbt_mass.workspace.hospitals import public_name
from dbt_mass.workspace.label_values import Kind, Label, MassLabel
from dbt_mass.workspace.store import Workspace


@dataclass(frozen=True)
class LabelledCase(Case):
    """Its `image` is the case's id, its patient a pseudonym and its site a public name, so no report names anyone."""

    stored: StoredCase = field(kw_only=True, repr=False)

    @property
    def identities(self) -> tuple[str, ...]:
        """With the hospital's own name, which stays the same when a person states it. A card leaves that part out."""
        stored = self.stored
        return stored.source.checksum, stored.id, *([f"{stored.hospital}/{stored.patient}"] if stored.patient else [])

    def scan(self) -> Scan:
        return self.stored.scan()


def labelled_cases(workspace: Workspace, kind: Kind, folder: Path, splits: Sequence[str]) -> list[LabelledCase]:
    """The cases of these splits that have such a label. Their masks are written into `folder`."""
    latest = workspace.labels.all_latest(kind)
    chosen = [case for case in workspace.cases.all() if case.id in latest and case.split in splits]
    # A case with no known patient may be anybody's, so it judges nothing.
    chosen = [case for case in chosen if case.patient or case.split == "train"]
    content = workspace.labels.content
    return list(in_parallel(lambda case: as_case(workspace, case, [content(latest[case.id].id)], folder), chosen))


def within_reach(cases: Sequence[LabelledCase], report: Callable[[str], None]) -> list[LabelledCase]:
    """No case is ever removed, so one lost file must not stop all training. If all are lost, it says why."""
    reached = [case for case in cases if case.stored.is_within_reach()]
    if cases and not reached:
        cases[0].stored.check()
    if lost := len(cases) - len(reached):
        report(f"Leaving out {lost} of {len(cases)} labelled scans, whose files have changed or cannot be reached.")
    return reached


def as_case(
    workspace: Workspace, stored: StoredCase, labels: Sequence[Label], folder: Path, grid: Scan | None = None
) -> LabelledCase:
    """Masks go on `grid`, or on a bare one of the right shape, so that the source need not be within reach."""
    facts, site = stored.facts, public_name(workspace.database, stored.hospital)
    grid = grid or Scan(stored.id, facts.shape, lambda _z, _halvings: np.zeros(facts.shape[1:]), affine=np.eye(4))
    case = LabelledCase(Path(stored.id), stored.patient, site, stored.split, facts.view, was_read=False, stored=stored)
    for label in labels:
        if isinstance(label, MassLabel):
            mask = write_pixels(drawn(label.masses, grid), folder / "masks" / stored.id) if label.masses else None
            case = replace(case, mask=mask, marks=label.marks, was_read=True, mass_only=label.mass_only)
        else:
            case = replace(case, regions=write_pixels(label.values(grid), folder / "regions" / stored.id))
    return case


def write_pixels(scan: Scan, stem: Path) -> Path:
    """In the plainest format that keeps the pixels and their geometry, and nothing else of the source."""
    stem.parent.mkdir(parents=True, exist_ok=True)
    first = scan.slice(0)
    if scan.affine is not None or (scan.spacing and scan.spacing.x != scan.spacing.y):
        write_nifti(scan, path := stem.with_suffix(".nii.gz"))
    elif not scan.is_volume and first.dtype in (np.uint8, np.uint16):
        Image.fromarray(first).save(path := stem.with_suffix(".png"), compress_level=1)
    else:
        slices, path = in_parallel(scan.slice, range(scan.depth)), stem.with_suffix(".tif")
        options: dict[str, Any] = {"compression": "zlib", "compressionargs": {"level": 1}, "photometric": "minisblack"}
        tifffile.imwrite(path, slices, shape=scan.shape, dtype=first.dtype, **options)
    return path
