"""Segments many scans into one folder of results."""

import hashlib
import itertools
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from dbt_mass.cohort.sources import Source
from dbt_mass.errors import InputError
from dbt_mass.formats.results import FINDINGS_FILE, write
from dbt_mass.imaging.scan import Scan
from dbt_mass.imaging.segmentation import Segmentation
from dbt_mass.parallel import in_parallel

SUMMARY_FILE = "summary.csv"
SUMMARY_COLUMNS = (
    *("scan", "file", "slices", "score", "masses", "largest_diameter_mm"),
    *("breast_area_mm2", "pectoral_area_mm2", "breast_volume_mm3", "pectoral_volume_mm3", "error"),
)
Row = dict[str, object]


def segment_all(sources: Sequence[Source], out: Path, segment: Callable[[Scan], Segmentation]) -> Iterator[Row]:
    """One summary row for each source, in order. A bad input gives a row with an `error`, and the rest still run."""

    def run(source: Source) -> Row:
        try:
            result = segment(source.open())
            write(result, out / source.name, _source_id(source))
        except InputError as error:
            return {"file": str(source.path), "error": str(error)}
        return {"scan": source.name, "file": str(source.path), **_summary(result)}

    return in_parallel(run, list(_with_own_folders(sources, out)))


def _summary(result: Segmentation) -> Row:
    scan, spacing = result.scan, result.scan.spacing
    row: Row = {"slices": scan.depth, "score": round(result.score, 4), "masses": len(result.accepted)}
    if spacing is None:
        return row
    sizes = {"largest_diameter_mm": max((finding.size.diameter_mm or 0 for finding in result.accepted), default=None)}
    unit, size = ("volume_mm3", spacing.volume) if scan.is_volume else ("area_mm2", spacing.area)
    sizes |= {
        f"breast_{unit}": size(result.regions.breast_voxels),
        f"pectoral_{unit}": size(result.regions.pectoral_voxels),
    }
    return row | {name: round(value, 1) for name, value in sizes.items() if value is not None}


def _with_own_folders(sources: Sequence[Source], out: Path) -> Iterator[Source]:
    """Scans with one name become `scan`, `scan-2` and so on, in this run or an earlier one and in any letter case."""
    wanted = {source.name.casefold() for source in sources}
    owners = {folder.name.casefold(): _owner(folder) for folder in out.iterdir()} | {SUMMARY_FILE: "reserved"}
    earlier = {owner: name for name, owner in owners.items()}
    numbers: dict[str, Iterator[int]] = {}
    for source in sources:
        own_id, name = _source_id(source), source.name.rstrip(". ") or "scan"
        base = name
        if own_id in earlier and earlier[own_id].startswith(base.casefold()):
            name += earlier[own_id][len(base.casefold()) :]
        else:
            while owners.get(name.casefold()) or (name != base and name.casefold() in wanted):
                name = f"{base}-{next(numbers.setdefault(base, itertools.count(2)))}"
        owners[name.casefold()] = own_id
        yield replace(source, name=name)


def _source_id(source: Source) -> str:
    """Tells inputs apart without storing their paths, which can name patients."""
    return hashlib.sha256(bytes(source.path.resolve())).hexdigest()[:16]


def _owner(entry: Path) -> str | None:
    """Whose result an entry of the output folder holds. None for an empty folder."""
    try:
        return str(json.loads((entry / FINDINGS_FILE).read_bytes())["source_id"])
    except FileNotFoundError:
        return "someone else" if not entry.is_dir() or any(entry.iterdir()) else None
    except (OSError, ValueError, KeyError, TypeError):
        return "someone else"
