"""PNG, JPEG, PGM, BMP and GIF."""

from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from dbt_mass.errors import InputError
from dbt_mass.imaging.scan import Scan

QUARTER_TURNS = (5, 6, 7, 8)  # EXIF orientations that swap width and height


def read(path: Path, name: str, palette_indices: bool = False) -> Scan:
    try:
        opened = Image.open(path)
    except UnidentifiedImageError:
        raise InputError(f"the content is not a {path.suffix[1:].upper()} image") from None
    except Image.DecompressionBombError:
        raise InputError("the image is over the limit of pixels a slice") from None
    with opened as image:
        # A JPEG's further frames are previews, not slices.
        depth = 1 if image.format == "MPO" else getattr(image, "n_frames", 1)
        width, height = image.size
        # PNG's own getexif decodes the whole image to look behind it.
        if Image.Image.getexif(image).get(ExifTags.Base.Orientation) in QUARTER_TURNS:
            width, height = height, width

    def decode(z: int, halvings: int) -> np.ndarray:
        with Image.open(path) as image:
            image.seek(z)
            if halvings:
                image.draft("L", (image.width >> halvings, image.height >> halvings))
            if Image.Image.getexif(image).get(ExifTags.Base.Orientation):
                ImageOps.exif_transpose(image, in_place=True)
            as_stored = image.mode.startswith(("I", "F")) or (palette_indices and image.mode in ("P", "1"))
            return np.asarray(image if as_stored else image.convert("L"))

    return Scan(name, (depth, height, width), decode)
