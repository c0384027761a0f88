"""Scans as Slicer downloads them: decoded, under a pseudonym, and without the source's header."""

import hashlib
import shutil
import threading
from collections import OrderedDict, defaultdict
from dataclasses import dataclass
from pathlib import Path

from dbt_mass.formats.nrrd_writer import nrrd_pieces
from dbt_mass.label.handles import Handle
from dbt_mass.workspace.open_cases import OpenCase

MOST_BYTES = 4 * 10**9  # about six volumes
MOST_FILES, FEWEST_FILES = 200, 3


@dataclass(frozen=True)
class Download:
    path: Path
    checksum: str
    size: int


class Downloads:
    """Uncompressed, since packing a volume takes longer than sending it."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._lock = folder, threading.Lock()
        self._ready: OrderedDict[str, Download] = OrderedDict()
        self._writing: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)

    def of(self, case: OpenCase) -> Download:
        name = case.stored.id
        with self._writing[name]:
            download = self._ready.get(name)
            if download is None or not download.path.exists():
                download = self._write(case)
            with self._lock:
                self._ready[name] = download
                self._ready.move_to_end(name)
                while self._is_over_limit():
                    self._ready.popitem(last=False)[1].path.unlink(missing_ok=True)
        return download

    def clear(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _is_over_limit(self) -> bool:
        count, size = len(self._ready), sum(download.size for download in self._ready.values())
        return count > MOST_FILES or (count > FEWEST_FILES and size > MOST_BYTES)

    def _write(self, case: OpenCase) -> Download:
        self._folder.mkdir(exist_ok=True)
        path, digest = self._folder / f"{case.stored.id}.nrrd", hashlib.sha256()
        try:
            with path.open("wb") as file:
                for piece in nrrd_pieces(Handle(case.stored.id).placed(case.scan), compress=False):
                    file.write(piece)
                    digest.update(piece)
        except BaseException:
            path.unlink(missing_ok=True)
            raise
        return Download(path, f"SHA256:{digest.hexdigest()}", path.stat().st_size)
