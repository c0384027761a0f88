"""The one reader: any supported file to a `Scan`."""

import importlib
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from dbt_mass.errors import InputError, naming, reading
from dbt_mass.formats.kinds import PLAIN_IMAGES, format_of, scan_name, visible_entries
from dbt_mass.formats.likeness import look_like_slices
from dbt_mass.formats.slice_order import check_numbering, name_pattern
from dbt_mass.imaging.scan import Scan

if TYPE_CHECKING:
    from dbt_mass.formats.search import Survey

FORMATS = "PNG, JPEG, PGM, BMP, GIF, TIFF, NIfTI, NRRD, MetaImage, zip or DICOM"


def read(path: str | PathLike[str]) -> Scan:
    """Opens a DICOM, NIfTI, NRRD, MetaImage, TIFF, PNG, JPEG, PGM, BMP or GIF file, or a folder or zip of one scan.

    Raises `InputError` with the cause if it cannot.
    """
    return _read(Path(path), labels=False)


def read_values(path: Path) -> Scan:
    """As `read`, for a mask: the stored values are the labels, whatever colours they are drawn in."""
    return _read(path, labels=True)


def read_stack(paths: Sequence[Path], name: str, labels: bool = False) -> Scan:
    """One volume from flat images of one size, in the order given."""
    check_numbering(paths)
    with naming(paths[0].name):
        first = _read(paths[0], labels)
    types: set[np.dtype] = set()

    def decode(z: int, _halvings: int) -> np.ndarray:
        with naming(paths[z].name):
            part = _read(paths[z], labels)
            if part.shape != (1, *first.shape[1:]):
                raise InputError("the slices of a stack must be flat images of one size")
            pixels = part.slice()
            types.add(pixels.dtype)
            if not labels and len(types) > 1:
                raise InputError("the slices of a stack must be of one bit depth, or some would come out dark")
            return pixels

    return Scan(name, (len(paths), first.shape[1], first.shape[2]), decode, first.spacing)


def only_scan(survey: Survey, labels: bool) -> Scan:
    """The one scan of a folder or zip. Its plain images must be numbered to pass for a volume, not for views."""
    if not survey.sources:
        raise survey.nothing_found()
    source, *others = survey.sources
    if others:
        for each in survey.sources:  # A damaged slice counts as a scan, and is the better thing to name.
            with naming(each.path.name):
                each.open()
        raise InputError(f"it holds {len(survey.sources)} scans, where one is needed")
    if format_of(source.path) in PLAIN_IMAGES and source.files[1:]:
        if len(set(map(name_pattern, source.files))) > 1:
            raise InputError(f"it holds {len(source.files)} images that are not numbered as the slices of one volume")
        volume = source.open(labels=labels)
        if not labels and not look_like_slices(volume.depth, volume.slice):
            raise InputError(f"its {volume.depth} images look like separate views, not the slices of one volume")
        return volume
    return source.open(labels=labels)


def _read(path: Path, labels: bool) -> Scan:
    with reading():
        if path.is_dir():
            return only_scan(_survey(path), labels)
        if not path.exists() and (packed := next((folder for folder in path.parents if folder.is_file()), None)):
            from dbt_mass.formats import archive

            return archive.read_member(packed, path.relative_to(packed).as_posix(), labels=labels)
        if path.stat().st_size == 0:
            raise InputError("the file is empty")
        if (module := format_of(path)) is None:
            raise InputError(f"not a {FORMATS} file")
        scan: Scan = importlib.import_module(f"dbt_mass.formats.{module}").read(path, scan_name(path), labels)
    return scan


def _survey(folder: Path) -> Survey:
    """Images in the folder itself come first, since a subfolder may hold their masks. DICOM is sought throughout."""
    from dbt_mass.formats.search import search_files, search_folder

    files = [path for path in visible_entries(folder) if path.is_file()]
    kinds = set(map(format_of, files)) - {None}
    return (
        search_files(files, stack=True, named=False) if kinds and "dicom" not in kinds else search_folder(folder, True)
    )
