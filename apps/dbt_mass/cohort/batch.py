"""Segments many scans into one folder of results, passing over those that are already there."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dbt_mass.cohort.fingerprint import fingerprint
from dbt_mass.cohort.result_folders import (
    DBTEX_FILE,
    SUMMARY_FILE,
    ResultFolder,
    source_id,
    with_own_folders,
    workbench,
)
from dbt_mass.cohort.sources import Source
from dbt_mass.cohort.spread import Cluster, spread
from dbt_mass.errors import InputError
from dbt_mass.formats.atomic import partial_in
from dbt_mass.formats.results import DICOM_FILES, MASK_FILES, OVERLAY_FILE, write_dicom_files, write_files
from dbt_mass.formats.spreadsheet import write_csv
from dbt_mass.imaging.scan import Spacing
from dbt_mass.models.model import Model
from dbt_mass.parallel import Progress
from dbt_mass.segmentation.pipeline import segment

if TYPE_CHECKING:
    from dbt_mass.cohort.dbtex_table import Predictions

SUMMARY_COLUMNS = (
    *("scan", "file", "slices", "score", "masses", "largest_diameter_mm"),
    *("breast_area_mm2", "pectoral_area_mm2", "breast_volume_mm3", "pectoral_volume_mm3", "error"),
)
Row = dict[str, object]


@dataclass(frozen=True)
class Settings:
    """Everything besides the input that decides a result."""

    model: Model
    region_model: Model
    voting: str | None = None
    threshold: float | None = None
    spacing: Spacing | None = None


@dataclass(frozen=True)
class Batch:
    """`redo` segments even the scans whose results are there. `progress` follows the slices of a volume."""

    out: Path
    settings: Settings
    dicom: bool = False
    dbtex: bool = False
    redo: bool = False
    progress: Progress | None = None


@dataclass(frozen=True)
class Done:
    """What became of one input. `error` can stand beside a summary, if only an extra output failed."""

    summary: Row = field(default_factory=dict)
    error: str | None = None
    was_finished: bool = False
    predictions: Predictions | None = None


def segment_all(sources: Sequence[Source], batch: Batch, cluster: Cluster | None = None) -> Iterator[tuple[int, Done]]:
    """Each source's index and outcome, as they finish. A bad input gives an `error`, and the rest still run."""
    if cluster:
        batch = replace(batch, out=batch.out.absolute(), progress=None)
    with workbench(batch.out) as bench:
        named = list(with_own_folders(sources, batch.out))
        for index, done in spread(partial(_segment_one, batch, bench), named, cluster):
            if isinstance(done, InputError):
                ResultFolder(named[index], batch.out).set_aside()
                yield index, Done(error=str(done))
            else:
                yield index, done


def write_tables(sources: Sequence[Source], outcomes: Sequence[Done], batch: Batch) -> None:
    pairs = zip(sources, outcomes, strict=True)
    rows = [{**done.summary, "file": str(source.path), "error": done.error} for source, done in pairs]
    write_csv(batch.out / SUMMARY_FILE, rows, SUMMARY_COLUMNS)
    if batch.dbtex:
        from dbt_mass.cohort.dbtex_table import write_predictions

        write_predictions(batch.out / DBTEX_FILE, (done.predictions for done in outcomes if done.predictions))


def _segment_one(batch: Batch, bench: Path, source: Source) -> Done:
    if not bench.is_dir():
        raise FileNotFoundError(f"{batch.out} is gone, or a worker cannot see it; workers need a shared file system")
    folder = ResultFolder(source, batch.out)
    notes = {"source_id": source_id(source), "fingerprint": fingerprint(source.files, source.open, batch.settings)}
    content, error = None if batch.redo else folder.findings(**notes), None
    was_finished = content is not None and _is_whole(folder.path, content, batch.dicom)
    if content is None or not was_finished:
        content, error = _produce(source, batch, folder, partial_in(bench), notes)
    done = Done({"scan": source.name, **_summary(content)}, error, was_finished)
    return _with_predictions(done, source, content) if batch.dbtex else done


def _with_predictions(done: Done, source: Source, content: dict[str, Any]) -> Done:
    from dbt_mass.cohort.dbtex_table import predictions_for

    try:
        return replace(done, predictions=predictions_for(source, content))
    except InputError as refusal:
        return replace(done, error=done.error or f"segmented, but left out of {DBTEX_FILE}: {refusal}")


def _produce(
    source: Source, batch: Batch, folder: ResultFolder, staged: Path, notes: dict[str, str]
) -> tuple[dict[str, Any], str | None]:
    """The content of `findings.json`, and why there is no DICOM output if there should be."""
    result, error = segment(source.open(), progress=batch.progress, **vars(batch.settings)), None
    staged.mkdir()
    try:
        content = write_files(result, staged, **notes)
        try:
            if batch.dicom:
                write_dicom_files(result, staged)
        except InputError as refusal:
            error = f"segmented, but without DICOM output: {refusal}"
        folder.take(staged)
    finally:
        shutil.rmtree(staged, ignore_errors=True)
    return content, error


def _is_whole(folder: Path, content: dict[str, Any], dicom: bool) -> bool:
    names = (*MASK_FILES[content["scan"]["depth"] > 1], OVERLAY_FILE, *(DICOM_FILES if dicom else ()))
    return all((folder / name).is_file() and (folder / name).stat().st_size for name in names)


def _summary(content: dict[str, Any]) -> Row:
    masses = [finding for finding in content["findings"] if finding["accepted"]]
    return {
        "slices": content["scan"]["depth"],
        "score": round(content["score"], 4),
        "masses": len(masses),
        "largest_diameter_mm": max(filter(None, (mass["diameter_mm"] for mass in masses)), default=None),
        **{
            f"{region}_{unit}": size
            for region, sizes in content["regions"].items()
            for unit, size in sizes.items()
            if "_mm" in unit
        },
    }
