"""TIFF images and stacks, ImageJ's and OME's among them."""

import functools
import itertools
import logging
import math
import struct
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import tifffile

from dbt_mass.errors import InputError
from dbt_mass.formats.grey import QUARTER_TURNS, to_grey, to_label, upright
from dbt_mass.formats.limits import check_decoded_at_once, check_unpacked_size
from dbt_mass.formats.voxels import MILLIMETRES
from dbt_mass.imaging.scan import MAX_SLICES, Scan, Spacing, check_size

CUT_SHORT = "the file is cut short: some of its slices are missing"
OTHER_COLOURS = [tifffile.PHOTOMETRIC[name] for name in ("SEPARATED", "CIELAB", "ICCLAB", "ITULAB")]
JPEG = [tifffile.COMPRESSION[name] for name in ("OJPEG", "JPEG", "ALT_JPEG", "JPEG_LOSSY")]  # These decode to RGB.

logging.getLogger("tifffile").setLevel(logging.CRITICAL)  # Damage is reported once, as an error.


def read(path: Path, name: str, labels: bool = False) -> Scan:
    with tifffile.TiffFile(path) as tiff:
        first = tiff.pages.first
        check_size((1, first.imagelength, first.imagewidth))
        if first.photometric in OTHER_COLOURS:
            raise InputError("its colours are CMYK or Lab; save it as grey or RGB")
        check_decoded_at_once(max(first.nbytes, math.prod(first.chunks) * first.bitspersample // 8))
        offsets, ome = _page_offsets(tiff), _ome_pixels(tiff)
        spacing = _ome_spacing(ome) if ome else _imagej_spacing(tiff)
        colours = first.colormap if first.photometric == tifffile.PHOTOMETRIC.PALETTE else None
        inner_axis = _slice_axis_in_page(tiff)
        planes = 1 if inner_axis is None else first.shape[inner_axis]
        pages, orientation = _count_pages(tiff, ome, len(offsets)), first.tags.valueof("Orientation")
        check_size((pages * planes, first.imagelength, first.imagewidth))
        check_unpacked_size(pages * first.nbytes, None if labels else tiff.filehandle.size)
        if len(offsets) < pages and first.dataoffsets[0] + pages * first.nbytes > tiff.filehandle.size:
            raise InputError(CUT_SHORT)

    @functools.lru_cache(maxsize=int(planes > 1))
    def page(index: int) -> np.ndarray:
        # Each call opens the file itself, so that threads share no position in it.
        with tifffile.TiffFile(path) as tiff:
            if len(offsets) < pages:  # A large stack may be one page, followed by the other slices' bytes.
                start = first.dataoffsets[0] + index * first.nbytes
                return tiff.filehandle.read_array(np.dtype(first.dtype).newbyteorder(tiff.byteorder), first.size, start)
            tiff.filehandle.seek(offsets[index])
            return tifffile.TiffPage(tiff, index).asarray(maxworkers=1, out="memmap" if planes > 1 else None)

    def stored(z: int) -> np.ndarray:
        pixels = page(z // planes).reshape(first.shape)
        if planes > 1:
            return pixels.take(z % planes, inner_axis)
        if first.photometric == tifffile.PHOTOMETRIC.YCBCR and first.compression not in JPEG:
            return pixels.take(0, first.axes.index("S")) if "S" in first.axes else pixels
        if labels:
            return to_label(np.moveaxis(pixels, first.axes.index("S"), -1)) if "S" in first.axes else pixels
        if "S" in first.axes:
            pixels = to_grey(np.moveaxis(pixels, first.axes.index("S"), -1))
        if colours is not None:
            return to_grey(colours.T[None])[0][pixels]
        if first.photometric == tifffile.PHOTOMETRIC.MINISWHITE:
            return 2**first.bitspersample - 1 - pixels.astype(np.float32) if pixels.dtype.kind == "u" else -1.0 * pixels
        return pixels

    height, width = first.imagelength, first.imagewidth
    if orientation in QUARTER_TURNS:
        height, width, spacing = width, height, spacing and Spacing(spacing.y, spacing.x, spacing.z)
    return Scan(name, (pages * planes, height, width), lambda z, _: upright(stored(z), orientation), spacing)


def _page_offsets(tiff: tifffile.TiffFile) -> list[int]:
    # Each slice may have a thumbnail.
    pages = [page.aspage() for page in itertools.islice(tiff.pages, 2 * MAX_SLICES + 1)]
    if len(pages) > 2 * MAX_SLICES:
        raise InputError(f"its slices are over the limit of {MAX_SLICES:,}")
    # tifffile stops quietly where a file was cut, which would pass for a thinner breast.
    assert tiff.pages.next_page_offset is not None
    tiff.filehandle.seek(tiff.pages.next_page_offset)
    if struct.unpack(tiff.tiff.offsetformat, tiff.filehandle.read(tiff.tiff.offsetsize))[0]:
        raise InputError(CUT_SHORT)
    if pages[0].is_reduced:
        raise InputError("its first page is a thumbnail; save the image without one")
    slices = [page for page in pages if not page.is_reduced]
    if any((page.shape, page.dtype) != (slices[0].shape, slices[0].dtype) for page in slices):
        raise InputError("its pages differ in size or bit depth, so they are not one volume")
    ends = (sum(piece) for page in slices for piece in zip(page.dataoffsets, page.databytecounts, strict=True))
    if max(ends) > tiff.filehandle.size:
        raise InputError(CUT_SHORT)
    return [page.offset for page in slices]


def _count_pages(tiff: tifffile.TiffFile, ome: dict[str, str], found: int) -> int:
    """Writers put slices along any one axis, but two axes would interleave."""
    first, imagej = tiff.pages.first, tiff.imagej_metadata or {}
    if ome:
        sides = [int(ome["SizeZ"]), int(ome["SizeT"]), max(int(ome["SizeC"]) // first.samplesperpixel, 1)]
    elif tiff.is_shaped and not imagej and len(tiff.series) == 1:
        sides = list(tiff.series[0].shape[: -len(first.shape)])
    else:
        sides = [imagej.get(axis, 1) for axis in ("channels", "slices", "frames")]
    if sum(side > 1 for side in sides) > 1:
        raise InputError("the stack has several channels or time points; save one of them")
    if ome and math.prod(sides) != found:
        raise InputError("it holds several images, or only part of one; save the volume as one file")
    if tiff.is_shaped and tiff.series[0].is_truncated:
        return tiff.series[0].size // first.size
    pages: int = imagej.get("images", found)
    if 1 < found < pages:
        raise InputError(CUT_SHORT)
    return pages


def _slice_axis_in_page(tiff: tifffile.TiffFile) -> int | None:
    """tifffile itself saves three or four slices as the planes of a colour image, and others put slices in samples."""
    first = tiff.pages.first
    if first.axes == "ZYX" or (first.axes == "SYX" and tiff.is_shaped):
        return 0
    return first.axes.index("S") if first.samplesperpixel > 4 else None


def _ome_pixels(tiff: tifffile.TiffFile) -> dict[str, str]:
    pixels = ElementTree.fromstring(tiff.ome_metadata).find(".//{*}Pixels") if tiff.ome_metadata else None
    return {} if pixels is None else pixels.attrib


def _ome_spacing(pixels: dict[str, str]) -> Spacing | None:
    x, y, z = (
        float(pixels.get(f"PhysicalSize{axis}", 0)) * MILLIMETRES.get(pixels.get(f"PhysicalSize{axis}Unit", "µm"), 0)
        for axis in "XYZ"
    )
    return _plausible(x, y, z)


def _imagej_spacing(tiff: tifffile.TiffFile) -> Spacing | None:
    """Only a calibration is trusted. A plain resolution tag is usually a printer's 72 or 300 dots an inch."""
    metadata, (across, down) = tiff.imagej_metadata or {}, tiff.pages.first.resolution
    if (unit := MILLIMETRES.get(metadata.get("unit", ""))) is None or min(across, down) <= 0:
        return None
    return _plausible(unit / across, unit / down, unit * abs(metadata.get("spacing") or 0))


def _plausible(x: float, y: float, z: float) -> Spacing | None:
    """One millimetre, or one micron, is what writers put when they do not know."""
    return Spacing(x, y, z or None) if min(x, y) > 1e-3 and max(x, y) < 1 else None
