"""Which folder of the output each input owns, and how it changes without ever showing half a result."""

import hashlib
import itertools
import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from dbt_mass.cohort.sources import Source
from dbt_mass.formats.results import FINDINGS_FILE, move_in
from dbt_mass.formats.scratch import scratch_folder

SUMMARY_FILE, DBTEX_FILE = "summary.csv", "dbtex.csv"
OUTDATED = ".outdated"


class ResultFolder:
    """One input's folder. While it is replaced, or when the input has failed, it waits under `.outdated`.

    It is not deleted then: a share that drops out fails every input, and days of results would go with it.
    """

    def __init__(self, source: Source, out: Path) -> None:
        self.path, self._aside = out / source.name, out / OUTDATED / source_id(source)

    def findings(self, **notes: str) -> dict[str, Any] | None:
        """The content of a finished result that has these `notes`."""
        for folder in (self.path, self._aside):
            with suppress(OSError, ValueError, AttributeError):
                content = json.loads((folder / FINDINGS_FILE).read_bytes())
                if notes.items() <= content.items():
                    if folder is self._aside:
                        self._place(folder)
                    return dict(content)
        return None

    def take(self, staged: Path) -> None:
        self.set_aside()
        if self._aside.exists():
            move_in(staged, self._aside)  # It may also hold files of the user's.
            staged = self._aside
        self._place(staged)

    def set_aside(self) -> None:
        if (self.path / FINDINGS_FILE).exists():
            self._aside.parent.mkdir(exist_ok=True)
            shutil.rmtree(self._aside, ignore_errors=True)
            self.path.rename(self._aside)

    def _place(self, finished: Path) -> None:
        with suppress(FileNotFoundError):
            self.path.rmdir()  # An empty folder of that name is free to take.
        finished.rename(self.path)


@contextmanager
def workbench(out: Path) -> Iterator[Path]:
    """A hidden folder for a run's unfinished files. It goes, with whatever a killed worker left, when the run ends."""
    bench = scratch_folder(out, ".unfinished")
    try:
        yield bench
    finally:
        shutil.rmtree(bench, ignore_errors=True)
        with suppress(OSError):
            (out / OUTDATED).rmdir()


def with_own_folders(sources: Sequence[Source], out: Path) -> Iterator[Source]:
    """Scans with one name become `scan`, `scan-2` and so on, in this run or an earlier one and in any letter case."""
    wanted = {source.name.casefold() for source in sources}
    owners = {folder.name.casefold(): _owner(folder) for folder in out.iterdir()}
    owners |= dict.fromkeys((SUMMARY_FILE, DBTEX_FILE, OUTDATED), "reserved")
    earlier = {owner: name for name, owner in owners.items()}
    numbers: dict[str, Iterator[int]] = {}
    for source in sources:
        own_id, name = source_id(source), source.name.rstrip(". ") or "scan"
        base = name
        if own_id in earlier and earlier[own_id].startswith(base.casefold()):
            name += earlier[own_id][len(base.casefold()) :]
        else:
            while owners.get(name.casefold()) or (name != base and name.casefold() in wanted):
                name = f"{base}-{next(numbers.setdefault(base, itertools.count(2)))}"
        owners[name.casefold()] = own_id
        yield replace(source, name=name)


def source_id(source: Source) -> str:
    """Tells inputs apart without storing their paths, which can name patients."""
    return hashlib.sha256(bytes(source.path.resolve())).hexdigest()[:16]


def _owner(entry: Path) -> str | None:
    """Whose result an entry of the output folder holds. None for an empty folder."""
    try:
        return str(json.loads((entry / FINDINGS_FILE).read_bytes())["source_id"])
    except FileNotFoundError:
        return "someone else" if not entry.is_dir() or any(entry.iterdir()) else None
    except OSError, ValueError, KeyError, TypeError:
        return "someone else"
