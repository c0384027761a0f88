"""Paths as tables give them, often written on another computer."""

import unicodedata
from collections.abc import Callable
from pathlib import Path, PureWindowsPath


class Paths:
    """Finds a table's files below `folder`. Names that are `alike` are the same, as letter case is on Windows."""

    def __init__(self, folder: Path, alike: Callable[[str], str] = str.casefold) -> None:
        self._folder, self._alike = folder, lambda name: alike(unicodedata.normalize("NFC", name))
        self._listings: dict[Path, dict[str, list[str]]] = {}

    def locate(self, text: str) -> Path:
        """The file if it can be found, and otherwise the path as it is written."""
        return self.find(text) or self._folder / text.replace("\\", "/")

    def find(self, text: str) -> Path | None:
        """Of another computer's full path, the longest end that lies below the folder."""
        written, windows = self._folder / text.replace("\\", "/"), PureWindowsPath(text)
        if _exists(written):
            return written
        parts = windows.parts[1:] if windows.anchor else windows.parts
        starts = range(len(parts) if windows.anchor else 1)
        return next((found for start in starts if (found := self._below(parts[start:]))), None)

    def _below(self, parts: tuple[str, ...]) -> Path | None:
        path = self._folder
        for part in parts:
            names = [part] if _exists(path / part) else self._listing(path).get(self._alike(part), [])
            if len(names) != 1:
                return None
            path /= names[0]
        return path

    def _listing(self, folder: Path) -> dict[str, list[str]]:
        if folder not in self._listings:
            names = self._listings[folder] = {}
            for entry in folder.glob("*"):
                names.setdefault(self._alike(entry.name), []).append(entry.name)
        return self._listings[folder]


def _exists(path: Path) -> bool:
    try:
        return path.exists()
    except OSError:  # A name that is too long, or a folder that is closed to us
        return False
