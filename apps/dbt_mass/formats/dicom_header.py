"""What a DICOM header says about geometry and display, wherever the vendor has put it."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from pydicom import Dataset

from dbt_mass.imaging.scan import Spacing

THICKEST_SLICE_MM = 10  # BCS-DBT gives the whole breast's thickness as the slice's.
LPS_TO_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])
DISPLAY_TAGS = {
    "PixelValueTransformationSequence": ("RescaleSlope", "RescaleIntercept", "ModalityLUTSequence"),
    "FrameVOILUTSequence": ("WindowCenter", "WindowWidth", "VOILUTFunction", "VOILUTSequence"),
    "": ("PhotometricInterpretation", "BitsStored", "PixelRepresentation"),
}

# pydicom's warnings quote header values, which can identify a patient.
warnings.filterwarnings("ignore", module="pydicom")


def find(header: Dataset, group: str, keyword: str) -> Any:
    """A value from the shared functional group, else the first frame's, else the top level. None if empty."""
    holders = [
        item
        for sequence in ("SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence")
        for groups in header.get(sequence, ())[:1]
        for item in groups.get(group, ())
    ]
    return next((h[keyword].value for h in (*holders, header) if keyword in h and not h[keyword].is_empty), None)


def kind(header: Dataset) -> str:
    sop_class = header.get("SOPClassUID") or header.file_meta.get("MediaStorageSOPClassUID")
    return str(sop_class.name) if sop_class and not sop_class.is_private else "of an unknown kind"


def display_settings(header: Dataset) -> Dataset:
    """The rescale and window tags in one flat data set, as pydicom's functions want them."""
    settings = Dataset()
    settings.file_meta = header.file_meta
    for group, keywords in DISPLAY_TAGS.items():
        for keyword in keywords:
            if (value := find(header, group, keyword)) is not None:
                setattr(settings, keyword, value)
    if np.min(settings.get("WindowWidth", 0)) < 1:
        settings.pop("WindowCenter", None)
    return settings


def frame_positions(header: Dataset) -> list[np.ndarray]:
    frames = header.get("PerFrameFunctionalGroupsSequence", ())
    items = [item for frame in frames for item in frame.get("PlanePositionSequence", ())] or [header]
    return [np.array(item.ImagePositionPatient, float) for item in items if item.get("ImagePositionPatient")]


def spacing(header: Dataset, positions: Sequence[np.ndarray]) -> Spacing | None:
    plane = find(header, "PixelMeasuresSequence", "PixelSpacing") or header.get("ImagerPixelSpacing")
    if not plane or min(sizes := np.resize(np.array(plane, float), 2).tolist()) <= 0:
        return None
    stated = (find(header, "PixelMeasuresSequence", tag) for tag in ("SpacingBetweenSlices", "SliceThickness"))
    steps = (abs(float(step or 0)) for step in (np.linalg.norm(_step(positions)), *stated))
    between = next((round(step, 6) for step in steps if 0 < step <= THICKEST_SLICE_MM), None)
    return Spacing(sizes[1], sizes[0], between)


def affine(header: Dataset, positions: Sequence[np.ndarray], size: Spacing | None) -> np.ndarray | None:
    """From (column, row, slice) to RAS, if the header places the image in the patient."""
    orientation = find(header, "PlaneOrientationSequence", "ImageOrientationPatient")
    if orientation is None or not positions:
        return None
    across, down = np.array(orientation, float).reshape(2, 3)
    normal, size = np.cross(across, down), size or Spacing(1, 1)
    if np.linalg.norm(normal) < 0.5:
        return None
    onward = float(_step(positions) @ normal) or size.z or 1
    matrix = np.eye(4)
    matrix[:3] = np.column_stack([across * size.x, down * size.y, normal * onward, positions[0]])
    placed: np.ndarray = LPS_TO_RAS @ matrix
    return placed


def _step(positions: Sequence[np.ndarray]) -> np.ndarray:
    return (positions[-1] - positions[0]) / (len(positions) - 1) if len(positions) > 1 else np.zeros(3)
