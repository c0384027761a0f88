"""Finds the scans among files, in folders and in zips, and keeps account of what is not one."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from dbt_mass.errors import InputError, NotAScanError, reading
from dbt_mass.formats.kinds import PLAIN_IMAGES, files_of, format_of, scan_name, visible_entries
from dbt_mass.formats.reader import read, read_stack, read_values
from dbt_mass.formats.results import FINDINGS_FILE, RESULT_FILES
from dbt_mass.formats.slice_order import natural_order
from dbt_mass.imaging.scan import Scan

UNKNOWN_FORMAT, BESIDE_DICOMDIR = "of no known format", "pictures beside a DICOMDIR"


@dataclass(frozen=True)
class Source:
    """A scan not yet opened. `path` is its file or its first slice's, and `open` raises `InputError` if it is bad.

    `files` are all those on disk that it is read from. One of several scans in a zip has a `path` below the zip's.
    Those that a search finds open as masks with `open(labels=True)`.
    """

    path: Path
    name: str
    open: Callable[..., Scan]
    files: tuple[Path, ...] = ()
    dbtex: tuple[str, str, str] | None = None


@dataclass
class Survey:
    """`passed_over` says in a few words what each other file is."""

    sources: list[Source] = field(default_factory=list)
    passed_over: dict[Path, str] = field(default_factory=dict)

    @property
    def note(self) -> str:
        """Counts only, since files' names can identify patients. Empty if nothing was passed over."""
        counts, total = Counter(self.passed_over.values()), len(self.passed_over)
        kinds = ", ".join(f"{count} {what}" for what, count in counts.most_common())
        return f"Passed over {total} file{'s' * (total > 1)}: {kinds}." if total else ""

    def include(self, other: Survey) -> None:
        self.sources += other.sources
        self.passed_over |= other.passed_over

    def nothing_found(self) -> InputError:
        return InputError(f"no scan was found in it. {self.note}".rstrip(". "))


Claim = Callable[[Path], list[Source] | None]


def search_folder(folder: Path, stack: bool, claim: Claim = lambda _: None) -> Survey:
    """Through all its subfolders, but for those whose scans `claim` returns."""
    survey, files, seen = Survey(), list[Path](), set[Path]()
    waiting = [(folder, False)]
    while waiting:
        current, on_disc = waiting.pop()
        try:
            with reading():
                if (real := current.resolve()) in seen:
                    continue
                seen.add(real)
                if (claimed := claim(current)) is not None:
                    survey.sources += claimed
                    continue
                entries = visible_entries(current)
        except InputError as error:
            survey.sources.append(refused(current, error))
            continue
        # os.path answers False where Path would raise for lack of permission.
        on_disc = on_disc or any(path.name.upper() == "DICOMDIR" for path in entries)
        earlier_result = RESULT_FILES if os.path.exists(current / FINDINGS_FILE) else ()  # noqa: PTH110
        for path in entries:
            if os.path.isdir(path) or path.name in earlier_result:  # noqa: PTH112
                continue
            if on_disc and _kind(path) in (*PLAIN_IMAGES, "archive"):  # A patient's disc has a viewer and previews.
                survey.passed_over[path] = BESIDE_DICOMDIR
            elif os.path.isfile(path) or path.is_symlink():  # noqa: PTH113
                files.append(path)
        # A link may lead back up.
        folders = (path for path in entries if os.path.isdir(path) and not real.is_relative_to(path.resolve()))  # noqa: PTH112
        waiting += [(path, on_disc) for path in folders][::-1]
    survey.include(search_files(files, stack, named=False))
    return survey


def search_files(paths: Iterable[Path], stack: bool, named: bool) -> Survey:
    """What is not a scan is an error if the user `named` it. With `stack`, a folder's plain images are one volume."""
    survey, dicoms, strangers, slices = Survey(), [], [], defaultdict[Path, list[Path]](list)
    for path in paths:
        kind = _kind(path)
        if kind == "dicom":
            dicoms.append(path)
        elif kind == "archive":
            from dbt_mass.formats import archive

            survey.include(archive.search(path, stack, named))
        elif stack and kind in PLAIN_IMAGES:
            slices[path.resolve().parent if named else path.parent].append(path)
        else:
            strangers += [path] * (kind in (None, "unreadable"))
            survey.sources += [_single(path)] if kind or named else []
    for folder, files in slices.items():
        ordered, name = tuple(sorted(files, key=natural_order)), folder.resolve().name or "stack"
        volume = Source(ordered[0], name, partial(read_stack, ordered, name), ordered)
        survey.sources.append(volume if files[1:] else _single(files[0]))
    used = {file for source in survey.sources for file in source.files}
    survey.passed_over |= {path: UNKNOWN_FORMAT for path in strangers if path not in used}
    if dicoms:
        survey.include(_among_dicom(dicoms, strangers, named))
    return survey


def refused(path: Path, error: InputError) -> Source:
    return Source(path, scan_name(path), partial(_refuse, str(error)), (path,))


def _among_dicom(paths: Sequence[Path], strangers: Sequence[Path], named: bool) -> Survey:
    if named and len(paths) == 1:
        return Survey([_single(paths[0])])
    from dbt_mass.formats import dicom_groups, dicom_series

    survey = Survey()
    for group in dicom_groups.group(paths, strangers):
        first = group.files[0]
        if group.spare and not named and isinstance(group.error, NotAScanError):
            survey.passed_over |= dict.fromkeys(group.files, group.error.what)
        elif group.error:
            survey.sources.append(refused(first, group.error))
        elif group.files[1:]:
            name = first.resolve().parent.name or "series"
            opener = partial(dicom_series.read_series, group.files, name)
            survey.sources.append(Source(first, name, opener, group.files))
        else:
            survey.sources.append(_single(first))
    return survey


def _kind(path: Path) -> str | None:
    try:
        return format_of(path) if path.is_file() else "unreadable"
    except OSError:
        return "unreadable"


def _single(path: Path) -> Source:
    files = files_of(path)
    return Source(path, scan_name(path), partial(_read_first, files), files)


def _read_first(files: Sequence[Path], labels: bool = False) -> Scan:
    """It is given them all, so that a change to any of them outdates a finished result."""
    return read_values(files[0]) if labels else read(files[0])


def _refuse(cause: str, labels: bool = False) -> Scan:
    raise InputError(cause)
