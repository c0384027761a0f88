"""A zip is a folder. It is unpacked into a private temporary one, which goes when its last scan is dropped."""

import functools
import shutil
import tempfile
import threading
import weakref
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from dbt_mass.errors import InputError, reading
from dbt_mass.formats.kinds import scan_name
from dbt_mass.formats.limits import MAX_FILES_IN_A_ZIP, check_unpacked_size
from dbt_mass.formats.reader import only_scan
from dbt_mass.formats.scratch import scratch_folder
from dbt_mass.formats.search import Source, Survey, refused, search_folder
from dbt_mass.imaging.scan import Scan

TABLES = ("cases.csv", "boxes.csv")
ENCRYPTED = 0x1
LINGER_SECONDS = 30

_lock = threading.Lock()
_in_use: weakref.WeakValueDictionary[tuple[Path, int, int], _Unpacked] = weakref.WeakValueDictionary()
_lingering: dict[threading.Timer, _Unpacked] = {}


def read(path: Path, name: str, labels: bool = False) -> Scan:
    """The one scan in it. Numbered images are a volume's slices."""
    unpacked = _unpacked(path)
    return unpacked.holding(replace(only_scan(unpacked.survey(stack=True), labels), name=name))


def read_member(path: Path, member: str, stack: bool = False, labels: bool = False) -> Scan:
    """The scan whose file, or first slice, is `member`."""
    with reading():
        unpacked = _unpacked(path)
        source = unpacked.members(stack).get(member)
    if source is None:
        raise InputError("the zip holds no scan of this name")
    return unpacked.holding(source.open(labels=labels))


def search(path: Path, stack: bool, named: bool) -> Survey:
    """A zip's only scan goes by the zip's name."""
    try:
        with reading():
            unpacked = _unpacked(path)
            inside, members = unpacked.survey(stack), unpacked.members(stack)
    except InputError as error:
        return Survey([refused(path, error)])
    if not members:
        return Survey([refused(path, inside.nothing_found())]) if named else Survey([], {path: "zips without a scan"})
    found = [
        Source(path / member, source.name, functools.partial(read_member, path, member, stack), (path,))
        for member, source in members.items()
    ]
    return Survey(
        found if found[1:] else [replace(found[0], path=path, name=scan_name(path))],
        {path / file.relative_to(unpacked.folder): what for file, what in inside.passed_over.items()},
    )


class _Unpacked:
    def __init__(self, path: Path) -> None:
        with zipfile.ZipFile(path) as packed:
            _check(packed.infolist(), path.stat().st_size)
            private = scratch_folder(Path(tempfile.gettempdir()), "dbt-mass-zip", 0o700)
            weakref.finalize(self, shutil.rmtree, private, ignore_errors=True)
            self.folder = private / (scan_name(path).strip(".") or "zip")
            self.folder.mkdir()
            packed.extractall(self.folder)  # It keeps every name inside the folder, and makes no links.
        self._surveys: dict[bool, Survey] = {}
        self._members: dict[bool, dict[str, Source]] = {}

    def survey(self, stack: bool) -> Survey:
        if stack not in self._surveys:
            self._surveys[stack] = search_folder(self.folder, stack)
        return self._surveys[stack]

    def members(self, stack: bool) -> dict[str, Source]:
        if stack not in self._members:
            sources = self.survey(stack).sources
            self._members[stack] = {source.path.relative_to(self.folder).as_posix(): source for source in sources}
        return self._members[stack]

    def holding(self, scan: Scan) -> Scan:
        def decode(z: int, halvings: int, _keep: _Unpacked = self) -> np.ndarray:
            return scan.decode(z, halvings)

        return replace(scan, decode=decode)


def _unpacked(path: Path) -> _Unpacked:
    """The latest lingers, so that a zip's scans, opened one after another, share one unpacking."""
    status = path.stat()
    key = path.resolve(), status.st_size, status.st_mtime_ns
    with _lock:
        unpacked = _in_use[key] = _in_use.get(key) or _Unpacked(path)
        for earlier in list(_lingering):  # Its timer may clear it meanwhile.
            earlier.cancel()
        _lingering.clear()
        _lingering[timer := threading.Timer(LINGER_SECONDS, _lingering.clear)] = unpacked
        timer.daemon = True
        timer.start()
    return unpacked


def _check(members: list[zipfile.ZipInfo], size: int) -> None:
    """From the zip's directory alone. zipfile never gives more of a member than that states."""
    if len(members) > MAX_FILES_IN_A_ZIP:
        raise InputError(f"it holds {len(members):,} files, over the limit of {MAX_FILES_IN_A_ZIP:,}")
    check_unpacked_size(sum(member.file_size for member in members), size)
    for member in members:
        member.filename = member.filename.replace("\\", "/")  # as PowerShell writes them
        name = member.filename.rpartition("/")[2].lower()
        if member.flag_bits & ENCRYPTED:
            raise InputError("the zip has a password; unpack it first")
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise InputError("the zip's compression is not supported; unpack it first")
        if name in TABLES:
            raise InputError("the zip holds a data set; unpack it first")
        if name.endswith(".zip") and not name.startswith("."):
            raise InputError("the zip holds another zip; unpack it first")
