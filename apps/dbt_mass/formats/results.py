"""A result as files: `findings.json`, the two masks and `overlay.png`."""

import json
import shutil
from dataclasses import asdict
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

FINDINGS_FILE = "findings.json"
RESULT_FILES = ("mass.png", "regions.png", "mass.nii.gz", "regions.nii.gz", "overlay.png", FINDINGS_FILE)


def write(result: Segmentation, folder: str | PathLike[str], source_id: str | None = None) -> None:
    """Writes the four files beside `folder` and then moves them in, so an interruption leaves no half result."""
    folder = Path(folder).resolve()
    staged = partial_in(folder.parent)
    staged.mkdir(parents=True)
    try:
        masks = {"mass": result.mass, "regions": result.regions.labels}
        list(in_parallel(lambda name: _write_mask(masks[name], staged / name), masks))
        (staged / "overlay.png").write_bytes(encode(overlay(result)))
        content = describe(result) | ({"source_id": source_id} if source_id else {})
        (staged / FINDINGS_FILE).write_bytes(_to_json(content).encode())
        _move_in(staged, folder)
    finally:
        shutil.rmtree(staged, ignore_errors=True)


def _move_in(staged: Path, folder: Path) -> None:
    if not folder.exists():
        staged.rename(folder)
        return
    replaces_a_result = (folder / FINDINGS_FILE).exists()
    for name in RESULT_FILES:
        if (staged / name).exists():
            (staged / name).replace(folder / name)
        elif replaces_a_result:
            (folder / name).unlink(missing_ok=True)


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


def _write_mask(mask: Scan, stem: Path) -> None:
    if mask.is_volume:
        write_nifti(mask, stem.with_suffix(".nii.gz"))
    else:
        # White, so that a viewer shows it. Region labels keep their values.
        stem.with_suffix(".png").write_bytes(encode(mask.slice() * (255 if stem.name == "mass" else 1)))
