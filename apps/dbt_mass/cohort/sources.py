"""From the files, folders and data sets that a user names to the scans in them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from dbt_mass.cohort.dataset import is_dataset, read_dataset
from dbt_mass.errors import InputError
from dbt_mass.formats.reader import format_of, natural_order, read, read_stack, reading, scan_name, visible_entries
from dbt_mass.formats.results import FINDINGS_FILE, RESULT_FILES
from dbt_mass.imaging.scan import Scan


@dataclass(frozen=True)
class Source:
    """A scan not yet opened. `path` is its file or its first slice's, and `open` raises `InputError` if it is bad."""

    path: Path
    name: str
    open: Callable[[], Scan]


def find_sources(inputs: Iterable[Path], stack: bool = False) -> list[Source]:
    """Every scan, once. With `stack`, the plain images of one folder are one volume."""
    inputs = list(inputs)
    found = list(_from_files([path for path in inputs if not path.is_dir()], stack, named=True))
    for folder in (path for path in inputs if path.is_dir()):
        found += _search(folder, stack) or [_refused(folder, InputError("no scan was found in this folder"))]
    return list({source.path.resolve(): source for source in found}.values())


def _search(folder: Path, stack: bool) -> list[Source]:
    try:
        with reading():
            if is_dataset(folder):
                return [Source(c.image, scan_name(c.image), replace(c, marks=None).scan) for c in read_dataset(folder)]
            entries = visible_entries(folder)
            earlier_result = RESULT_FILES if (folder / FINDINGS_FILE).exists() else ()
            files = [path for path in entries if path.is_file() and path.name not in earlier_result]
    except InputError as error:
        return [_refused(folder, error)]
    found = list(_from_files(files, stack, named=False))
    for path in entries:
        if path.is_dir() and not folder.resolve().is_relative_to(path.resolve()):  # A link may lead back up.
            found += _search(path, stack)
    return found


def _from_files(paths: list[Path], stack: bool, named: bool) -> Iterator[Source]:
    """A file of an unknown kind is an error if the user `named` it, and is passed over if it was only found."""
    dicoms, slices = [], dict[Path, list[Path]]()
    for path in paths:
        try:
            kind = format_of(path)
        except OSError:
            kind = "unreadable"
        if kind == "dicom":
            dicoms.append(path)
        elif stack and kind in ("picture", "tiff"):
            slices.setdefault(path.resolve().parent if named else path.parent, []).append(path)
        elif kind or named:
            yield _single(path)
    for folder, files in slices.items():
        ordered, name = sorted(files, key=natural_order), folder.resolve().name or "stack"
        yield Source(ordered[0], name, partial(read_stack, ordered, name)) if files[1:] else _single(files[0])
    if dicoms:
        from dbt_mass.formats import dicom_series

        for files in dicom_series.group(dicoms) if dicoms[1:] or not named else [dicoms]:
            name = files[0].resolve().parent.name or "series"
            yield (
                Source(files[0], name, partial(dicom_series.read_series, files, name))
                if files[1:]
                else _single(files[0])
            )


def _single(path: Path) -> Source:
    return Source(path, scan_name(path), partial(read, path))


def _refused(path: Path, error: InputError) -> Source:
    def refuse() -> Scan:
        raise error

    return Source(path, path.name, refuse)
