"""Starts the real server and drives its page in Chromium, for the tests and the benchmark."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from playwright.sync_api import BrowserContext, Locator, Page, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
LAPTOP: Any = {"width": 1366, "height": 680}  # inside the browser's own bars
PATIENCE_MS = 90_000


class Server(NamedTuple):
    url: str
    process: subprocess.Popen[str]
    temporary: Path

    def uploads(self, name: str = "*") -> list[Path]:
        return [path for folder in self.temporary.glob("*/upload-*") for path in folder.rglob(name) if path.is_file()]


@contextmanager
def serving(temporary: Path, *arguments: str | Path, python: Sequence[str] = ("-m", "dbt_mass")) -> Iterator[Server]:
    """`temporary` takes the place of the system's folder for temporary files."""
    temporary.mkdir(exist_ok=True)
    command = [sys.executable, *python, *map(str, arguments), "--port", "0"]
    environment = os.environ | {"TMPDIR": str(temporary)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            found = next(filter(None, (re.search(r"http://[^\s/,]+", line) for line in process.stdout or ())))
            yield Server(found[0], process, temporary)
        finally:
            process.terminate()


@contextmanager
def chromium() -> Iterator[BrowserContext]:
    """Its pages share a cache, as a person's tabs do. Each is still a visitor of its own."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)
        context = browser.new_context(viewport=LAPTOP, reduced_motion="reduce")
        context.set_default_timeout(PATIENCE_MS)
        yield context


def visit(page: Page, url: str) -> Page:
    page.goto(url)
    page.locator("#segment-upload .zone").wait_for()
    return page


def upload(page: Page, zone: str, files: Path | list[Path]) -> None:
    is_folder = isinstance(files, Path) and files.is_dir()
    page.locator(f"{zone} input[type=file]").nth(int(is_folder)).set_input_files(files)


def canvas(page: Page, panel: str, z: int | None = None) -> Locator:
    """Once it shows slice `z`, or any slice."""
    page.locator(f"{panel} canvas[data-shown]" if z is None else f"{panel} canvas[data-shown='{z}']").wait_for()
    return page.locator(f"{panel} canvas")
