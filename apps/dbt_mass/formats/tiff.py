"""TIFF images and stacks."""

import logging
import struct
from pathlib import Path

import numpy as np
import tifffile

from dbt_mass.errors import InputError
from dbt_mass.formats.grey import to_grey, to_label
from dbt_mass.imaging.scan import Scan, Spacing

MILLIMETRES = {"mm": 1, "cm": 10, "um": 1e-3, "µm": 1e-3, "\\u00B5m": 1e-3, "micron": 1e-3}

logging.getLogger("tifffile").setLevel(logging.CRITICAL)  # Damage is reported once, as an error.


def read(path: Path, name: str, labels: bool = False) -> Scan:
    with tifffile.TiffFile(path) as tiff:
        offsets, first, spacing = _page_offsets(tiff), tiff.pages.first, _spacing(tiff)
        colours = first.colormap if first.photometric == tifffile.PHOTOMETRIC.PALETTE else None
        imagej = tiff.imagej_metadata or {}
        if imagej.get("channels", 1) not in (1, imagej.get("images")):
            raise InputError("the stack has several channels; save one of them")
        truncated = tiff.is_shaped and tiff.series[0].is_truncated
        depth = tiff.series[0].size // first.size if truncated else imagej.get("images", len(offsets))
        inner_axis = _slice_axis_in_page(tiff)
        planes = 1 if inner_axis is None else first.shape[inner_axis]

    def page(index: int) -> np.ndarray:
        # Each call opens the file itself, so that threads share no position in it.
        with tifffile.TiffFile(path) as tiff:
            if len(offsets) < depth:  # A large stack may be one page, followed by the other slices' bytes.
                start = first.dataoffsets[0] + index * first.nbytes
                return tiff.filehandle.read_array(np.dtype(first.dtype).newbyteorder(tiff.byteorder), first.size, start)
            tiff.filehandle.seek(offsets[index])
            return tifffile.TiffPage(tiff, index).asarray(maxworkers=1)

    def decode(z: int, _halvings: int) -> np.ndarray:
        pixels = page(z // planes).reshape(first.shape)
        if planes > 1:
            return pixels.take(z % planes, inner_axis)
        if labels:
            return to_label(np.moveaxis(pixels, first.axes.index("S"), -1)) if "S" in first.axes else pixels
        if colours is not None:
            return to_grey(colours.T[pixels])
        if "S" in first.axes:
            pixels = to_grey(np.moveaxis(pixels, first.axes.index("S"), -1))
        if first.photometric == tifffile.PHOTOMETRIC.MINISWHITE:
            return 2**first.bitspersample - 1 - pixels.astype(np.float32) if pixels.dtype.kind == "u" else -1.0 * pixels
        return pixels

    return Scan(name, (depth * planes, first.imagelength, first.imagewidth), decode, spacing)


def _page_offsets(tiff: tifffile.TiffFile) -> list[int]:
    pages = [page.aspage() for page in tiff.pages]
    # tifffile stops quietly where a file was cut, which would pass for a thinner breast.
    assert tiff.pages.next_page_offset is not None
    tiff.filehandle.seek(tiff.pages.next_page_offset)
    if struct.unpack(tiff.tiff.offsetformat, tiff.filehandle.read(tiff.tiff.offsetsize))[0]:
        raise InputError("the file is cut short: some of its slices are missing")
    slices = [page for page in pages if not page.is_reduced]
    if any(page.shape != slices[0].shape for page in slices):
        raise InputError("its pages differ in size, so they are not one volume")
    return [page.offset for page in slices]


def _slice_axis_in_page(tiff: tifffile.TiffFile) -> int | None:
    """tifffile itself saves three or four slices as the planes of a colour image, and others put slices in samples."""
    first = tiff.pages.first
    if first.axes == "ZYX" or (first.axes == "SYX" and tiff.is_shaped):
        return 0
    return first.axes.index("S") if first.samplesperpixel > 4 else None


def _spacing(tiff: tifffile.TiffFile) -> Spacing | None:
    """Only ImageJ's calibration is trusted. A plain resolution tag is usually a printer's 72 or 300 dots an inch."""
    metadata = tiff.imagej_metadata or {}
    if (unit := MILLIMETRES.get(metadata.get("unit", ""))) is None:
        return None
    across, down = tiff.pages.first.resolution
    between = metadata.get("spacing")
    return Spacing(unit / across, unit / down, unit * abs(between) if between else None)
