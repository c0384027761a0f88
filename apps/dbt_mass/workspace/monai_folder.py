"""A stock MONAI Label folder: images, `labels/final` and an index. `labels/original` holds proposals, and is left."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import msgspec

from dbt_mass.cohort.labels import on_grid
from dbt_mass.errors import InputError
from dbt_mass.formats.kinds import format_of, scan_name, visible_entries
from dbt_mass.imaging.scan import Scan
from dbt_mass.workspace.label_values import Label
from dbt_mass.workspace.segments import Segment, split_segments

INDEX = "datastore_v2.json"


class _Sent(msgspec.Struct):
    label_info: list[Segment] | None = None
    client_id: str | None = None


class _Label(msgspec.Struct):
    info: _Sent = msgspec.field(default_factory=_Sent)


class _Object(msgspec.Struct):
    labels: dict[str, _Label] = {}


class _Index(msgspec.Struct):
    objects: dict[str, _Object] = {}


def is_one(folder: Path) -> bool:
    return (folder / INDEX).is_file() or (folder / "labels" / "final").is_dir()


def images(folder: Path) -> Iterator[tuple[Path, Callable[[Scan], list[tuple[Label, str]]]]]:
    """Each image, and what reads its labels with their author."""
    index = _read_index(folder / INDEX)
    finals = {scan_name(file): file for file in _scans_in(folder / "labels" / "final")}
    for image in _scans_in(folder):
        name = scan_name(image)
        sent = index.objects.get(name, _Object()).labels.get("final", _Label()).info
        yield image, partial(_labels, finals.get(name), sent)


def _scans_in(folder: Path) -> list[Path]:
    return [path for path in visible_entries(folder) if path.is_file() and format_of(path)] if folder.is_dir() else []


def _read_index(path: Path) -> _Index:
    try:
        return msgspec.json.decode((path.is_file() and path.read_bytes()) or b"{}", type=_Index)
    except msgspec.DecodeError as error:
        raise InputError(f"{INDEX}, which names each label's segments, is damaged ({error})") from error


def _labels(file: Path | None, sent: _Sent, scan: Scan) -> list[tuple[Label, str]]:
    """An empty label is left out: the stock server cannot tell a negative from an untouched segmentation."""
    if file is None:
        return []
    found = split_segments(on_grid(file, scan), sent.label_info)
    labels = [None if found.masses.is_empty else found.masses, found.regions]
    return [(label, sent.client_id or "") for label in labels if label]
