"""The one reader: any supported file to a `Scan`."""

import importlib
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

import numpy as np

from dbt_mass.errors import InputError, one_line
from dbt_mass.imaging.scan import Scan

FORMAT_OF_SUFFIX = {
    **dict.fromkeys((".png", ".jpg", ".jpeg", ".pgm", ".bmp", ".gif"), "picture"),
    **dict.fromkeys((".tif", ".tiff"), "tiff"),
    **dict.fromkeys((".nii", ".nii.gz"), "nifti"),
    **dict.fromkeys((".nrrd", ".nhdr"), "nrrd"),
    **dict.fromkeys((".mha", ".mhd"), "metaimage"),
    **dict.fromkeys((".dcm", ".dicom"), "dicom"),
}


def read(path: str | PathLike[str]) -> Scan:
    """Opens a PNG, JPEG, PGM, BMP, GIF, TIFF, NIfTI or DICOM file, or a folder of one volume's slices.

    Raises `InputError` with the cause if it cannot.
    """
    file = Path(path)
    with reading():
        if file.is_dir():
            return _read_folder(file)
        if file.stat().st_size == 0:
            raise InputError("the file is empty")
        module = format_of(file)
        if module is None:
            raise InputError("not a PNG, JPEG, PGM, BMP, GIF, TIFF, NIfTI, NRRD, MetaImage or DICOM file")
        scan: Scan = importlib.import_module(f"dbt_mass.formats.{module}").read(file, scan_name(file))
    return scan


def read_values(path: Path) -> Scan:
    """As `read`, for a mask: the stored values are the labels, whatever colours they are drawn in."""
    with reading():
        if path.is_file() and path.stat().st_size and (module := format_of(path)) in ("picture", "tiff"):
            scan: Scan = importlib.import_module(f"dbt_mass.formats.{module}").read(path, path.name, labels=True)
            return scan
    return read(path)


def read_stack(paths: Sequence[Path], name: str) -> Scan:
    """One volume from flat images of one size, in the order given."""
    first = read(paths[0])

    def decode(z: int, halvings: int) -> np.ndarray:
        try:
            part = read(paths[z])
            if part.shape != (1, *first.shape[1:]):
                raise InputError("the slices of a stack must be flat images of one size")
            return part.slice(0, max(part.shape) >> halvings)
        except InputError as error:
            raise InputError(f"{paths[z].name}: {error}") from error

    return Scan(name, (len(paths), first.shape[1], first.shape[2]), decode, first.spacing)


@contextmanager
def reading() -> Iterator[None]:
    """Turns whatever a format's library raises into an `InputError`."""
    try:
        yield
    except InputError:
        raise
    except (FileNotFoundError, PermissionError) as error:
        raise InputError(one_line(error).lower()) from error
    except Exception as error:
        raise InputError(f"the file is damaged or cut short ({one_line(error)})") from error


def format_of(path: Path) -> str | None:
    """The module that reads the file. DICOM is known by its content, since exports often have no extension."""
    with path.open("rb") as file:
        if file.read(132)[128:] == b"DICM":
            return "dicom"
    return FORMAT_OF_SUFFIX.get(_suffix(path))


def scan_name(path: Path) -> str:
    """The file's name without its extension. The last part of a UID is not an extension."""
    return path.name[: len(path.name) - len(_suffix(path))] or path.name


def visible_entries(folder: Path) -> list[Path]:
    """In natural order, without hidden files such as macOS's `._` companions."""
    return sorted((path for path in folder.iterdir() if not path.name.startswith(".")), key=natural_order)


def natural_order(path: Path) -> list[str | int]:
    """`2` before `10`, in any letter case."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", str(path).casefold()))]


def _read_folder(folder: Path) -> Scan:
    formats = {path: kind for path in visible_entries(folder) if path.is_file() and (kind := format_of(path))}
    files, name = list(formats), folder.resolve().name
    if not files:
        raise InputError("no scan was found in this folder")
    if "dicom" not in formats.values():
        return read_stack(files, name) if files[1:] else read(files[0])
    from dbt_mass.formats import dicom_series

    scans = list(dicom_series.group(files))
    if len(scans) != 1:
        raise InputError(f"this folder holds {len(scans)} scans, where one is needed")
    return dicom_series.read_series(scans[0], name) if scans[0][1:] else read(scans[0][0])


def _suffix(path: Path) -> str:
    return next((suffix for suffix in FORMAT_OF_SUFFIX if path.name.lower().endswith(suffix)), "")
