"""A result as files: `findings.json`, the two masks and `overlay.png`."""

import json
import shutil
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from dbt_mass import __version__
from dbt_mass.formats.atomic import partial_in
from dbt_mass.formats.nifti_writer import write_nifti
from dbt_mass.formats.overlay import encode, overlay
from dbt_mass.imaging.finding import Finding
from dbt_mass.imaging.scan import Scan
from dbt_mass.imaging.segmentation import Segmentation
from dbt_mass.parallel import in_parallel

FINDINGS_FILE, OVERLAY_FILE = "findings.json", "overlay.png"
DICOM_FILES = ("segmentation.dcm", "measurements.dcm")
MASK_FILES = {False: ("mass.png", "regions.png"), True: ("mass.nii.gz", "regions.nii.gz")}  # by whether a volume
RESULT_FILES = (*MASK_FILES[False], *MASK_FILES[True], OVERLAY_FILE, *DICOM_FILES, FINDINGS_FILE)


def write(result: Segmentation, folder: str | PathLike[str], dicom: bool = False) -> None:
    """Writes the files aside and then moves them into `folder`, so an interruption leaves no half result.

    `dicom` adds a DICOM Segmentation and a measurement report, for a scan that was read from DICOM.
    """
    folder = Path(folder).resolve()
    exists = folder.exists()
    staged = partial_in(folder if exists else folder.parent)
    staged.mkdir(parents=True)
    try:
        if dicom:
            write_dicom_files(result, staged)
        write_files(result, staged)
        if exists:
            move_in(staged, folder)
        else:
            staged.rename(folder)
    finally:
        shutil.rmtree(staged, ignore_errors=True)


def write_files(result: Segmentation, folder: Path, **notes: str) -> dict[str, Any]:
    """Straight into `folder`. Returns the content of `findings.json`, which also gets the `notes`."""
    mass, regions = (folder / name for name in MASK_FILES[result.scan.is_volume])
    writers: list[Callable[[], object]] = [
        partial(_write_mask, result.regions.labels, regions, 1),
        partial(_write_mask, result.mass, mass, 255),  # White, so that a viewer shows it.
        lambda: (folder / OVERLAY_FILE).write_bytes(encode(overlay(result))),
    ]
    list(in_parallel(lambda write_one: write_one(), writers))
    content = describe(result) | notes
    (folder / FINDINGS_FILE).write_bytes(_to_json(content).encode())
    return content


def write_dicom_files(result: Segmentation, folder: Path) -> None:
    from dbt_mass.formats.dicom_results import write_dicom

    write_dicom(result, *(folder / name for name in DICOM_FILES))


def move_in(staged: Path, folder: Path) -> None:
    """Replaces an earlier result, and nothing else. `findings.json` goes first and comes last: it marks a whole one."""
    if (folder / FINDINGS_FILE).exists():
        for name in reversed(RESULT_FILES):
            (folder / name).unlink(missing_ok=True)
    for name in RESULT_FILES:
        if (staged / name).exists():
            (staged / name).replace(folder / name)


def describe(result: Segmentation) -> dict[str, Any]:
    """The content of `findings.json`. A size in millimetres is null unless the spacing is known."""
    scan = result.scan
    depth, height, width = scan.shape
    return {
        "scan": {
            "name": scan.name,
            "width": width,
            "height": height,
            "depth": depth,
            "spacing_mm": asdict(scan.spacing) if scan.spacing else None,
        },
        "score": result.score,
        "findings": [_describe_finding(finding) for finding in result.findings],
        "regions": {
            "breast": _extent(result.regions.breast_voxels, scan),
            "pectoral": _extent(result.regions.pectoral_voxels, scan),
        },
        "model": result.model,
        "region_model": result.regions.model,
        "settings": {"voting": result.voting, "threshold": result.threshold},
        "software": f"dbt-mass {__version__}, for research and not for diagnosis",
    }


def _describe_finding(finding: Finding) -> dict[str, Any]:
    return {
        "score": finding.score,
        "accepted": finding.accepted,
        "box": {name: getattr(finding.box, name) for name in ("x", "y", "z", "width", "height", "depth")},
        "best_slice": finding.best_slice,
        **{name: _rounded(value) for name, value in asdict(finding.size).items()},
        "peak_probability": round(finding.peak, 4),
        "votes": {scheme: round(share, 4) for scheme, share in finding.votes.items()},
        "outline": [list(corner) for corner in finding.outline],
    }


def _extent(voxels: int, scan: Scan) -> dict[str, float | None]:
    spacing = scan.spacing
    if scan.is_volume:
        return {"voxels": voxels, "volume_mm3": _rounded(spacing.volume(voxels) if spacing else None)}
    return {"pixels": voxels, "area_mm2": _rounded(spacing.area(voxels) if spacing else None)}


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, 1)


def _to_json(content: dict[str, Any]) -> str:
    """One line for each key and each finding; indenting an outline would take a line for every number."""
    lines = []
    for key, value in content.items():
        listed = key == "findings" and value
        text = (
            "[\n" + ",\n".join(f"    {json.dumps(item)}" for item in value) + "\n  ]" if listed else json.dumps(value)
        )
        lines.append(f'  "{key}": {text}')
    return "{\n" + ",\n".join(lines) + "\n}\n"


def _write_mask(mask: Scan, path: Path, brightness: int) -> None:
    if mask.is_volume:
        write_nifti(mask, path)
    else:
        path.write_bytes(encode(mask.slice() * brightness))
