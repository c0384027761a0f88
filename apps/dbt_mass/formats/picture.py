"""PNG, JPEG, PGM, BMP and GIF."""

import functools
import tempfile
import threading
import warnings
import weakref
from pathlib import Path
from typing import IO

import numpy as np
from PIL import ExifTags, Image, ImageFile, ImageSequence, UnidentifiedImageError

from dbt_mass.errors import InputError
from dbt_mass.formats import jpeg
from dbt_mass.formats.grey import QUARTER_TURNS, to_grey, to_label, upright
from dbt_mass.formats.limits import check_decoded_at_once
from dbt_mass.imaging.scan import MAX_PIXELS, Scan

FORMATS = ("PNG", "JPEG", "PPM", "BMP", "GIF", "WEBP")  # Of Pillow's others, some start a program.

warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # `Scan` has the limit.


def read(path: Path, name: str, labels: bool = False) -> Scan:
    try:
        opened = Image.open(path, formats=FORMATS)
    except UnidentifiedImageError:
        return _read_deep_jpeg(path, name, labels)
    except Image.DecompressionBombError:
        raise InputError(f"the image is over the limit of {MAX_PIXELS:,} pixels a slice") from None
    with opened as image:
        # A JPEG's further frames are previews, not slices.
        depth = 1 if image.format == "MPO" else getattr(image, "n_frames", 1)
        width, height = image.size[::-1] if _orientation(image) in QUARTER_TURNS else image.size

    def decode(_z: int, _halvings: int) -> np.ndarray:
        # JPEG could be decoded smaller, but that changes the findings on real slices.
        with Image.open(path, formats=FORMATS) as image:
            if (deep := _at_full_depth(image, path)) is not None:
                return _one_channel(deep, labels)
            return _pixels(image, labels, _palette(image))

    return Scan(name, (depth, height, width), _Frames(path, labels).slice if depth > 1 else decode)


class _Frames:
    """Each frame is drawn over the one before, so all are decoded in turn, once, into a nameless temporary file."""

    def __init__(self, path: Path, labels: bool) -> None:
        self._path, self._labels, self._lock = path, labels, threading.Lock()

    def slice(self, z: int, _halvings: int) -> np.ndarray:
        with self._lock:
            file, starts = self._decoded
            file.seek(starts[z])
            pixels: np.ndarray = np.load(file)
        return pixels

    @functools.cached_property
    def _decoded(self) -> tuple[IO[bytes], list[int]]:
        file, starts = tempfile.TemporaryFile(), []  # noqa: SIM115
        weakref.finalize(self, file.close)
        with Image.open(self._path, formats=FORMATS) as image:
            size, palette = image.size, _palette(image)
            for frame in ImageSequence.Iterator(image):
                if frame.size != size:
                    raise InputError("its frames differ in size, so they are not one volume")
                starts.append(file.tell())
                np.save(file, _pixels(frame, self._labels, palette))
        return file, starts


def _read_deep_jpeg(path: Path, name: str, labels: bool) -> Scan:
    """Pillow knows only 8-bit JPEG."""
    with path.open("rb") as file:
        if file.read(2) != jpeg.START:
            raise InputError(f"the content is not a {path.suffix[1:].upper()} image")
    rows, columns, channels = jpeg.coded_shape(path.read_bytes())
    check_decoded_at_once(rows * columns * channels * 2)

    def decode(_z: int, _halvings: int) -> np.ndarray:
        from imagecodecs import jpeg8_decode

        return _one_channel(jpeg8_decode(path.read_bytes()), labels)

    return Scan(name, (1, rows, columns), decode)


def _at_full_depth(image: ImageFile.ImageFile, path: Path) -> np.ndarray | None:
    """What Pillow would cut to 8 bits, or rescale."""
    if image.format == "PNG" and image.tile[0].args in ("RGB;16B", "RGBA;16B", "LA;16B"):
        from imagecodecs import png_decode

        check_decoded_at_once(image.width * image.height * 8)
        return upright(png_decode(path.read_bytes()), _orientation(image))
    if image.format == "PPM" and (tile := image.tile[0]).codec_name == "ppm" and isinstance(tile.args, tuple):
        shape = (image.height, image.width, len(image.getbands()))
        stored = np.fromfile(path, ">u2" if tile.args[-1] > 255 else "u1", int(np.prod(shape)), offset=tile.offset)
        return stored.reshape(shape).astype(np.uint16)
    if image.format == "PPM" and tile.codec_name == "ppm_plain" and isinstance(tile.args, tuple):
        stretch = (65535 if image.mode == "I" else 255) / tile.args[-1]
        return np.rint(np.asarray(image) / np.float32(stretch)).astype(np.uint16)
    return None


def _one_channel(pixels: np.ndarray, labels: bool) -> np.ndarray:
    return pixels if pixels.ndim == 2 else to_label(pixels) if labels else to_grey(pixels)


def _orientation(image: Image.Image) -> int | None:
    # PNG's own getexif decodes the whole image to look behind it.
    return Image.Image.getexif(image).get(ExifTags.Base.Orientation)


def _palette(image: Image.Image) -> np.ndarray | None:
    """A GIF's colours, one a row. Ask on its first frame."""
    return np.reshape(image.getpalette() or [], (-1, 3)) if (image.format, image.mode) == ("GIF", "P") else None


def _gif_labels(frame: Image.Image, palette: np.ndarray) -> np.ndarray:
    """Each colour's place in the first frame's palette, since Pillow gives the later frames only as colours."""
    if palette.max() <= 2 and not frame.has_transparency_data:
        # Nobody paints in these greys: they are the labels themselves, which the writer has renumbered.
        return to_label(np.asarray(frame.convert("RGB")))
    if frame.mode == "P":
        return np.asarray(frame)
    colours, place_values = np.asarray(frame.convert("RGBA")), np.array([1 << 16, 1 << 8, 1], np.int32)
    places = np.full(1 << 24, 255, np.uint8)  # A new colour is a mass, but no region.
    known, first_places = np.unique(palette @ place_values, return_index=True)
    places[known] = first_places
    labels = places[colours[..., :3] @ place_values]
    return labels if colours[..., 3].all() else np.where(colours[..., 3], labels.clip(min=1), 0)


def _pixels(image: Image.Image, labels: bool, palette: np.ndarray | None) -> np.ndarray:
    orientation = _orientation(image)
    if not labels:
        return upright(np.asarray(image if image.mode.startswith(("I", "F")) else image.convert("L")), orientation)
    if palette is not None:
        return _gif_labels(image, palette)
    values = upright(_one_channel(np.asarray(image), labels), orientation)
    # JPEG rings around every edge, so only its bright half is the mask.
    return np.where(values > values.max() / 2, values, 0) if image.format == "JPEG" else values
