"""From stored DICOM values to what a viewer shows first: rescaled, windowed, and with dense tissue bright."""

from collections.abc import Callable

import numpy as np
from pydicom import Dataset, pixels

from dbt_mass.formats.dicom_file import DicomFile
from dbt_mass.formats.dicom_frames import stored_frame
from dbt_mass.formats.dicom_header import find
from dbt_mass.formats.grey import to_grey, to_label

RESCALE = ("PixelValueTransformationSequence", ("RescaleSlope", "RescaleIntercept", "ModalityLUTSequence"))
WINDOW = ("FrameVOILUTSequence", ("WindowCenter", "WindowWidth", "VOILUTFunction", "VOILUTSequence"))
LAYOUT = ("", ("PhotometricInterpretation", "BitsStored", "PixelRepresentation"))
ROWS_AT_ONCE = 64  # numpy widens each index to eight bytes first.

Display = Callable[[np.ndarray, Dataset, int], np.ndarray]


def display(middle: DicomFile, middle_frame: int) -> Display:
    """A function of stored pixels, their header and their frame.

    Each slice has its own rescale, but all get the middle one's window, or a mass would flicker through the depth.
    """
    # Without the rescale, whose negative slope would make pydicom turn the window's output upside down.
    window = _settings(middle.header, middle_frame, (WINDOW, LAYOUT))
    inverse = _is_inverse_after_all(middle, middle_frame)
    latest: dict[str, np.ndarray] = {}

    def show(stored: np.ndarray, header: Dataset, frame: int) -> np.ndarray:
        nonlocal latest
        if stored.ndim == 3:
            return to_grey(stored)
        own = _settings(header, frame, (RESCALE, LAYOUT))
        key = str([element.value for element in own])
        if (table := latest.get(key)) is None or "ModalityLUTSequence" in own:
            table = _table(header, own, window, inverse)
            latest = {key: table}
        shown = np.empty(stored.shape, np.float32)
        for top in range(0, len(stored), ROWS_AT_ONCE):
            table.take(stored[top : top + ROWS_AT_ONCE], out=shown[top : top + ROWS_AT_ONCE], mode="wrap")
        return shown

    return show


def as_labels(stored: np.ndarray, _header: Dataset, _frame: int) -> np.ndarray:
    """A mask's `Display`. Its header is often a copy of its scan's, whose window would make every label black."""
    return to_label(stored) if stored.ndim == 3 else stored


def _is_inverse_after_all(file: DicomFile, frame: int) -> bool:
    """MONOCHROME2 with an inverse presentation contradicts itself, and viewers differ. Air, at the edges, is dark."""
    header = file.header
    if (header.PhotometricInterpretation, header.get("PresentationLUTShape")) != ("MONOCHROME2", "INVERSE"):
        return False
    stored = stored_frame(file, frame, halvings=2)
    edges = np.concatenate([stored[0], stored[-1], stored[:, 0], stored[:, -1]])
    return bool(np.median(edges) > stored.mean())


def _table(header: Dataset, own: Dataset, window: Dataset, inverse: bool) -> np.ndarray:
    """What each of the 65,536 stored values looks like. Negative ones count from the end."""
    values = np.arange(2**16, dtype=np.uint16).view(np.int16 if own.PixelRepresentation else np.uint16)
    if own.PhotometricInterpretation == "PALETTE COLOR":
        return to_grey(pixels.apply_color_lut(values[None], header))[0]
    table: np.ndarray = pixels.apply_voi_lut(pixels.apply_modality_lut(values, own), window).astype(np.float32)
    in_use = np.abs(values.astype(int)) < 2 ** (own.BitsStored - own.PixelRepresentation)
    if inverse or own.PhotometricInterpretation == "MONOCHROME1":
        table = table[in_use].max() - table
    if isinstance(padding := header.get("PixelPaddingValue"), int):
        limit = header.get("PixelPaddingRangeLimit")
        low, high = sorted((padding, limit if isinstance(limit, int) else padding))
        table[(values >= low) & (values <= high)] = table[in_use].min()
    return table


def _settings(header: Dataset, frame: int, groups: tuple) -> Dataset:
    """The tags in one flat data set, as pydicom's functions want them."""
    settings = Dataset()
    settings.file_meta = header.file_meta
    for group, keywords in groups:
        for keyword in keywords:
            if (value := find(header, group, keyword, frame)) is not None:
                setattr(settings, keyword, value)
    if np.ravel(settings.get("WindowWidth", 0))[0] < 1:
        settings.pop("WindowCenter", None)
    for lut in settings.get("VOILUTSequence", ()):
        if lut.get("LUTDescriptor"):  # pydicom counts an 8-bit table's entries in 8 bits, and so wraps at 256.
            lut.LUTDescriptor = [*lut.LUTDescriptor[:2], 16]
    return settings
