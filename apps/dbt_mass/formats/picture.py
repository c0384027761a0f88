"""PNG, JPEG, PGM, BMP and GIF."""

from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageFile, ImageOps, UnidentifiedImageError

from dbt_mass.errors import InputError
from dbt_mass.formats.grey import to_grey, to_label
from dbt_mass.imaging.scan import Scan

QUARTER_TURNS = (5, 6, 7, 8)  # EXIF orientations that swap width and height


def read(path: Path, name: str, labels: bool = False) -> Scan:
    try:
        opened = Image.open(path)
    except UnidentifiedImageError:
        raise InputError(f"the content is not a {path.suffix[1:].upper()} image") from None
    except Image.DecompressionBombError:
        raise InputError("the image is over the limit of pixels a slice") from None
    with opened as image:
        # A JPEG's further frames are previews, not slices.
        depth = 1 if image.format == "MPO" else getattr(image, "n_frames", 1)
        width, height = image.size[::-1] if _orientation(image) in QUARTER_TURNS else image.size

    def decode(z: int, halvings: int) -> np.ndarray:
        with Image.open(path) as image:
            if _is_deep_colour(image):
                from imagecodecs import png_decode

                return (to_label if labels else to_grey)(png_decode(path.read_bytes()))
            image.seek(z)
            if halvings:
                image.draft("L", (image.width >> halvings, image.height >> halvings))
            if _orientation(image):
                ImageOps.exif_transpose(image, in_place=True)
            if labels:
                return _labels(image)
            return np.asarray(image if image.mode.startswith(("I", "F")) else image.convert("L"))

    return Scan(name, (depth, height, width), decode)


def _orientation(image: Image.Image) -> int | None:
    # PNG's own getexif decodes the whole image to look behind it.
    return Image.Image.getexif(image).get(ExifTags.Base.Orientation)


def _is_deep_colour(image: ImageFile.ImageFile) -> bool:
    """Pillow would cut these to 8 bits."""
    return image.format == "PNG" and image.tile[0].args in ("RGB;16B", "RGBA;16B", "LA;16B")


def _labels(image: Image.Image) -> np.ndarray:
    pixels = np.asarray(image)
    values = to_label(pixels) if pixels.ndim == 3 else pixels
    # JPEG rings around every edge, so only its bright half is the mask.
    return np.where(values > values.max() / 2, values, 0) if image.format == "JPEG" else values
