"""A scan of a data set, with its labels."""

import functools
import hashlib
from dataclasses import dataclass, replace
from pathlib import Path

from dbt_mass.errors import InputError, one_line
from dbt_mass.formats.kinds import files_of, visible_entries
from dbt_mass.formats.reader import read
from dbt_mass.imaging.box import Box
from dbt_mass.imaging.scan import Scan, Spacing


@dataclass(frozen=True)
class Mark:
    """A reader's box. One that is not a mass (a distortion, say) counts neither for nor against a model."""

    box: Box
    is_mass: bool = True
    has_slice: bool = False


@dataclass(frozen=True)
class Case:
    """One row of `cases.csv`. `marks` is None without a `boxes.csv`, and empty for a scan with no mass."""

    image: Path
    patient: str = ""
    site: str = ""
    split: str = ""
    view: str = ""
    spacing: Spacing | None = None
    mask: Path | None = None
    regions: Path | None = None
    marks: tuple[Mark, ...] | None = None
    was_read: bool = True
    mass_only: bool = True
    dbtex: tuple[str, str, str] | None = None  # BCS-DBT's PatientID, StudyUID and View

    @property
    def patient_key(self) -> str:
        """A patient is a hospital plus an id. Empty when the patient is unknown."""
        return f"{self.site}/{self.patient}".casefold() if self.patient else ""

    @functools.cached_property
    def identities(self) -> tuple[str, ...]:
        """What a model's card remembers: the patient, and the file's content in case it returns under another name."""
        content = file_digest(self.image)
        return (content, self.patient_key) if self.patient_key else (content,)

    @property
    def has_mass_labels(self) -> bool:
        return self.was_read and (self.mask is not None or self.marks is not None)

    @property
    def teaches_masses(self) -> bool:
        """False too where the mask also outlines other findings."""
        return self.has_mass_labels and self.mass_only

    def scan(self) -> Scan:
        scan = read(self.image)
        for mark in self.marks or ():
            if scan.is_volume and not mark.has_slice:
                raise InputError("a box on a volume needs its slice, in the column z of boxes.csv")
            if not Box(0, 0, scan.shape[2], scan.shape[1]).holds(*mark.box.centre) or not 0 <= mark.box.z < scan.depth:
                raise InputError("a box in boxes.csv lies outside the image")
        if self.dbtex:
            scan = replace(scan, origin=replace(scan.origin, side=self.dbtex[2][0].upper(), view=self.view))
        return scan.with_spacing(self.spacing)


def file_digest(path: Path) -> str:
    try:
        if path.is_dir():
            return hashlib.sha256("".join(map(file_digest, visible_entries(path))).encode()).hexdigest()
        with files_of(path)[-1].open("rb") as file:  # Detached headers are often all alike.
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"{path}: {one_line(error).lower()}") from error
