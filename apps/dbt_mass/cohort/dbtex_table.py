"""Findings as the DBTex challenge's table of predictions."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dbt_mass.cohort.bcs_dbt import is_turned, turned
from dbt_mass.cohort.sources import Source
from dbt_mass.errors import InputError
from dbt_mass.formats.dicom_file import open_dicom
from dbt_mass.formats.spreadsheet import write_csv
from dbt_mass.imaging.box import Box

COLUMNS = ("PatientID", "StudyUID", "View", "X", "Width", "Y", "Height", "Z", "Depth", "Score")


@dataclass(frozen=True)
class Predictions:
    """One scan's patient, study and view, and every candidate with its score."""

    key: tuple[str, str, str]
    candidates: tuple[tuple[Box, float], ...]


def predictions_for(source: Source, content: dict[str, Any]) -> Predictions:
    """From the content of `findings.json`. A volume of BCS-DBT's tables gets its boxes on the grid that they use."""
    candidates = [(Box(**finding["box"]), finding["score"]) for finding in content["findings"]]
    if source.dbtex and is_turned(source.path, source.dbtex[2]):
        shape = content["scan"]["height"], content["scan"]["width"]
        candidates = [(turned(box, shape), score) for box, score in candidates]
    return Predictions(source.dbtex or _key_from_header(source), tuple(candidates))


def write_predictions(path: Path, scans: Iterable[Predictions]) -> None:
    write_csv(path, _rows(scans), COLUMNS)


def _rows(scans: Iterable[Predictions]) -> Iterator[dict[str, object]]:
    seen = Counter[tuple[str, str, str]]()
    for scan in scans:
        patient, study, view = scan.key
        view += str(seen[scan.key] or "")  # A repeated view is rmlo1, as in BCS-DBT.
        seen[scan.key] += 1
        for box, score in scan.candidates:
            cells = patient, study, view, box.x, box.width, box.y, box.height, box.z, box.depth, score
            yield dict(zip(COLUMNS, cells, strict=True))


def _key_from_header(source: Source) -> tuple[str, str, str]:
    scan = source.open()
    origin = scan.origin
    study = open_dicom(origin.files[0]).header.get("StudyInstanceUID") if origin.files else None
    if not (origin.patient_id and study and origin.side and origin.view):
        raise InputError("its patient, study, side or view is unknown; for BCS-DBT, name the folder with its tables")
    return origin.patient_id, str(study), f"{origin.side}{origin.view}".lower()
