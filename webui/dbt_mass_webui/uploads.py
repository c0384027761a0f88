"""Uploaded files. Each upload has a private folder, which is deleted once its visitor is done with it.

Gradio's own store is not used: it files uploads by their content, so two visitors can share one file, and it
flattens folders and limits only each single file.
"""

import gc
import shutil
import tempfile
import time
import weakref
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import contextmanager
from os import fsdecode, sep
from pathlib import Path

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import File, create_form_parser

from dbt_mass.cohort.case import Case
from dbt_mass.cohort.dataset import is_dataset, read_dataset
from dbt_mass.cohort.sources import survey
from dbt_mass.errors import InputError, one_line
from dbt_mass.formats.kinds import format_of
from dbt_mass.formats.likeness import look_like_slices
from dbt_mass.formats.search import Source, Survey

MOST_FILES = 10_000
DEEPEST = 16  # folders within folders
FULL_UPLOADS = 8  # of the largest size fit on the server at once
UNCLAIMED_SECONDS = 600

_alive: weakref.WeakSet[Upload] = weakref.WeakSet()
_unclaimed: dict[str, Upload] = {}


class Upload:
    def __init__(self, parent: Path) -> None:
        parent.mkdir(parents=True, exist_ok=True)
        private = Path(tempfile.mkdtemp(prefix="upload-", dir=parent))
        self.delete = weakref.finalize(self, shutil.rmtree, private, ignore_errors=True)
        self.folder = private / "files"
        self.folder.mkdir()
        self.files: list[Path] = []
        self.size, self.arrived = 0, time.monotonic()

    def scans(self) -> Survey:
        """Plain images of one size are also offered as one volume: first, unless they look like separate views."""
        self.datasets()
        named = self.files if len(self.files) == 1 else [self.folder]
        found = survey(named)
        firsts = [file for source in found.sources for file in source.files[:1] if file.is_file()]
        if sum(format_of(file) != "dicom" for file in firsts) < 2:
            return found  # Nothing could be stacked, and a second search would read each header again.
        alone = {(source.path, source.name) for source in found.sources}
        stacks = [source for source in survey(named, stack=True).sources if (source.path, source.name) not in alone]
        for stack in [stack for stack in stacks if _is_of_one_kind(stack, found.sources)][::-1]:
            found.sources.insert(0 if _is_likely_a_volume(stack) else len(found.sources), stack)
        return found

    def datasets(self) -> list[list[Case]]:
        """A table could name any file on the server, so its paths must stay inside the upload."""
        folders = {file.parent for file in self.files}
        datasets = [read_dataset(folder) for folder in sorted(folders) if is_dataset(folder)]
        for cases in datasets:
            self._refuse_outside(path for case in cases for path in (case.image, case.mask, case.regions) if path)
        return datasets

    @contextmanager
    def reading(self, name: str = "") -> Iterator[None]:
        """Errors name files as the visitor knows them, and not by their place on the server."""
        try:
            yield
        except InputError as error:
            cause = str(error).replace(f"{self.folder}{sep}", "").replace(str(self.folder), "the upload")
            raise InputError(f"{name}: {cause}" if name else cause) from None

    def _refuse_outside(self, paths: Iterable[Path]) -> None:
        if not all(path.resolve().is_relative_to(self.folder.resolve()) for path in paths):
            raise InputError("cases.csv names a file outside the uploaded folder")

    def _keep(self, part: File) -> None:
        # A form sends a quotation mark as %22, and so the page sends a per cent sign as %25.
        name = fsdecode(part.file_name or b"").replace("%22", '"').replace("%25", "%").replace("\\", "/")
        steps = name.split("/")
        if len(self.files) >= MOST_FILES:
            raise InputError(f"an upload may hold {MOST_FILES:,} files at most")
        path = self.folder.joinpath(*steps)
        if len(steps) > DEEPEST or {"", ".", ".."} & set(steps) or not path.is_relative_to(self.folder):
            raise InputError(f"{name!r} cannot be used as a file's name")
        if path.exists():
            raise InputError(f"two files are named {name}; drop the folder that holds them instead")
        if part.in_memory:
            part.flush_to_disk()
        part.close()
        path.parent.mkdir(parents=True, exist_ok=True)
        Path(fsdecode(part.actual_file_name or b"")).rename(path)
        self.files.append(path)


async def receive(content_type: str, body: AsyncIterator[bytes], parent: Path, limit: float) -> list[Path]:
    """Streams a multipart form to disk. The first of the paths that it returns can `claim` the upload, once."""
    upload = Upload(parent)
    _alive.add(upload)
    settings = {"UPLOAD_DIR": str(upload.folder.parent), "UPLOAD_DELETE_TMP": False, "MAX_MEMORY_FILE_SIZE": 0}
    try:
        parser = create_form_parser({"Content-Type": content_type.encode()}, None, upload._keep, settings)
        async for chunk in body:
            upload.size += len(chunk)
            refuse_over(upload.size, limit)
            if sum(other.size for other in _alive if other.delete.alive) > FULL_UPLOADS * limit:
                raise InputError("the server is full of other visitors' scans; try again in a few minutes")
            parser.write(chunk)
        if not upload.files:
            raise InputError("no file arrived")
    except BaseException as error:
        upload.delete()
        if isinstance(error, FormParserError | OSError):
            raise InputError(f"the upload could not be stored ({one_line(error)})") from None
        raise
    upload.arrived = time.monotonic()
    _unclaimed[str(upload.files[0])] = upload
    return upload.files


def refuse_over(size: int, limit: float) -> None:
    if size > limit:
        raise InputError(f"an upload may be {limit / 2**20:,.0f} MB at most")


def claim(first_file: object) -> Upload:
    if (upload := _unclaimed.pop(str(first_file), None)) is None:
        raise InputError("that upload is no longer on the server; send it again")
    return upload


def drop_unclaimed() -> None:
    for key, upload in list(_unclaimed.items()):
        if time.monotonic() - upload.arrived > UNCLAIMED_SECONDS and _unclaimed.pop(key, None) is not None:
            upload.delete()


def free_deleted() -> None:
    """A rendered template can keep a scan in a reference cycle, and with it the unpacked copy of its zip."""
    if not all(upload.delete.alive for upload in list(_alive)):
        gc.collect()


def _is_of_one_kind(stack: Source, alone: list[Source]) -> bool:
    """In size, and in bit depth at its two ends, where an image's mask would be."""
    files = set(stack.files)
    try:
        scans = [source.open() for source in alone if files.issuperset(source.files)]
        return len({scan.shape for scan in scans}) == 1 and scans[0].slice().dtype == scans[-1].slice().dtype
    except InputError:
        return True  # Opening the stack then names the damaged slice.


def _is_likely_a_volume(stack: Source) -> bool:
    try:
        scan = stack.open()
        return look_like_slices(scan.depth, scan.slice)
    except InputError:
        return True
