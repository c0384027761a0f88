"""Which format a file is in, and which files make up a scan."""

import importlib
import re
from contextlib import suppress
from pathlib import Path

from dbt_mass.errors import InputError, reading
from dbt_mass.formats.slice_order import natural_order

FORMAT_OF_SUFFIX = {
    **dict.fromkeys((".png", ".jpg", ".jpeg", ".pgm", ".bmp", ".gif"), "picture"),
    **dict.fromkeys((".tif", ".tiff"), "tiff"),
    **dict.fromkeys((".nii", ".nii.gz"), "nifti"),
    **dict.fromkeys((".nrrd", ".nhdr"), "nrrd"),
    **dict.fromkeys((".mha", ".mhd"), "metaimage"),
    **dict.fromkeys((".dcm", ".dicom"), "dicom"),
    ".zip": "archive",
}
PLAIN_IMAGES = ("picture", "tiff")
DETACHED_HEADERS = (".nhdr", ".mhd")
# The elements that a DICOM file without a preamble begins with, their VR stated or not
BARE_DICOM = re.compile(rb"[\x02\x08]\0\0\0(UL|\x04\0\0\0)|\x08\0[\x05\x08\x16]\0(CS|UI|[^\0]\0\0\0)")


def format_of(path: Path) -> str | None:
    """The module that reads the file. DICOM is known by its content, since exports often have no extension."""
    with path.open("rb") as file:
        start = file.read(132)
    kind = FORMAT_OF_SUFFIX.get(_suffix(path))
    if begins_as_dicom(start):
        return "dicom"
    if kind in PLAIN_IMAGES:
        return "tiff" if start[:2] in (b"II", b"MM") else "picture"
    return kind


def begins_as_dicom(start: bytes) -> bool:
    return start[128:132] == b"DICM" or BARE_DICOM.match(start) is not None


def files_of(path: Path) -> tuple[Path, ...]:
    """The file and, for a detached header, the one that holds its voxels."""
    if (suffix := _suffix(path)) in DETACHED_HEADERS:
        with suppress(InputError), reading():  # Reading it will say what is wrong.
            return path, importlib.import_module(f"dbt_mass.formats.{FORMAT_OF_SUFFIX[suffix]}").data_path(path)
    return (path,)


def scan_name(path: Path) -> str:
    """The file's name without its extension. The last part of a UID is not an extension."""
    return path.name[: len(path.name) - len(_suffix(path))] or path.name


def visible_entries(folder: Path) -> list[Path]:
    """In natural order, without hidden files such as macOS's `._` companions."""
    return sorted((path for path in folder.iterdir() if not path.name.startswith(".")), key=natural_order)


def _suffix(path: Path) -> str:
    return next((suffix for suffix in FORMAT_OF_SUFFIX if path.name.lower().endswith(suffix)), "")
