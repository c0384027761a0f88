"""The files of a scan, which stay where they are. A checksum tells whether they are still the same."""

import functools
import hashlib
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import msgspec
import numpy as np

from dbt_mass.cohort.case import file_digest
from dbt_mass.errors import InputError
from dbt_mass.formats.kinds import visible_entries
from dbt_mass.formats.reader import read
from dbt_mass.formats.search import search_files
from dbt_mass.imaging.scan import Scan, evenly
from dbt_mass.parallel import in_parallel

SAMPLED_SLICES = 3  # Decoding all of a volume takes seconds, and a study has thousands.


class SourceFiles(msgspec.Struct, frozen=True):
    """Paths inside the workspace are relative to it, so that it can move. `stamp` is their sizes and times.

    `path` is the scan's among the files. `stack` is how a search found it, or None if it was named outright.
    `labels_stamp` stands for the labels that last came with it.
    """

    path: str
    files: tuple[str, ...]
    stack: bool | None
    checksum: str
    stamp: str
    labels_stamp: str = ""

    @classmethod
    def of(cls, path: Path, files: Sequence[Path], stack: bool | None, home: Path) -> Self:
        stored = tuple(stored_path(file, home) for file in files)
        return cls(stored_path(path, home), stored, stack, _checksum(files), stamp_of(files))

    def paths(self, home: Path) -> list[Path]:
        return [home / file for file in self.files]

    def fault(self, home: Path) -> str:
        """Why the files cannot be used, if they cannot. The case and its labels stay."""
        files = self.paths(home)
        try:
            stamp = stamp_of(files)
            if stamp != self.stamp and _checksum_at(tuple(files), stamp) != self.checksum:
                return "its file has changed since it was imported; restore it, or import it as a new case"
        except OSError, InputError:
            return "its file cannot be reached; connect the share, or import its new folder"
        return ""

    def open(self, home: Path) -> Scan:
        if self.stack is None:
            return read(home / self.path)
        found = search_files(self.paths(home), self.stack, named=True).sources
        return next((source for source in found if source.path == home / self.path), found[0]).open()


def stored_path(file: Path, home: Path) -> str:
    path = str(file.relative_to(home) if file.is_relative_to(home) else file)
    if re.search(r"[\ud800-\udfff]", path):
        raise InputError("its path is not valid Unicode; rename it")
    return path


def stamp_of(files: Sequence[Path]) -> str:
    facts = [part.stat() for file in files for part in (visible_entries(file) if file.is_dir() else [file])]
    return hashlib.sha256(repr([(fact.st_size, fact.st_mtime_ns) for fact in facts]).encode()).hexdigest()[:16]


def fingerprint(scan: Scan) -> str:
    """Equal for copies of a scan in any lossless format. Volumes that share one may still differ on other slices."""
    digest = hashlib.sha256(repr(scan.shape).encode())
    for pixels in in_parallel(scan.slice, evenly(range(scan.depth), SAMPLED_SLICES)):
        digest.update(np.ascontiguousarray(pixels, "<f4").data)
    return digest.hexdigest()


def same_pixels(first: Scan, second: Scan) -> bool:
    return all(in_parallel(lambda z: np.array_equal(first.slice(z), second.slice(z)), range(first.depth)))


@functools.lru_cache(maxsize=1024)
def _checksum_at(files: tuple[Path, ...], _stamp: str) -> str:
    """Copying a share changes every file's time, and each click checks its case."""
    return _checksum(files)


def _checksum(files: Sequence[Path]) -> str:
    digests = [file_digest(file) for file in files]
    return digests[0] if len(digests) == 1 else hashlib.sha256("".join(digests).encode()).hexdigest()
