"""What a DICOM header says about geometry and display, wherever the vendor has put it."""

import logging
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from pydicom import Dataset

from dbt_mass.formats.voxels import LPS_TO_RAS
from dbt_mass.imaging.scan import Spacing

THICKEST_SLICE_MM = 10  # BCS-DBT gives the whole breast's thickness as the slice's.
PIXEL_SIZE_TAGS = (
    ("PixelMeasuresSequence", "PixelSpacing"),
    ("FramePixelDataPropertiesSequence", "ImagerPixelSpacing"),
    ("", "NominalScannedPixelSpacing"),
)

# pydicom's warnings quote header values, which can identify a patient.
warnings.filterwarnings("ignore", module="pydicom")
logging.getLogger("pydicom").setLevel(logging.CRITICAL)


def find(header: Dataset, group: str, keyword: str, frame: int = 0) -> Any:
    """A value from the frame's functional group, else the shared one, else the top level. None if empty."""
    own = (header.get("PerFrameFunctionalGroupsSequence") or ())[frame : frame + 1]
    shared = (header.get("SharedFunctionalGroupsSequence") or ())[:1]
    holders = [item for groups in (*own, *shared) for item in groups.get(group) or ()]
    return next((h[keyword].value for h in (*holders, header) if _states(h, keyword)), None)


def kind(header: Dataset) -> str:
    sop_class = header.get("SOPClassUID") or header.file_meta.get("MediaStorageSOPClassUID")
    return str(sop_class.name) if sop_class and not sop_class.is_private else "of an unknown kind"


def frame_positions(header: Dataset) -> list[np.ndarray]:
    frames = header.get("PerFrameFunctionalGroupsSequence", ())
    items = [item for frame in frames for item in frame.get("PlanePositionSequence", ())] or [header]
    return [np.array(item.ImagePositionPatient, float) for item in items if _states(item, "ImagePositionPatient")]


def geometry(header: Dataset, positions: Sequence[np.ndarray]) -> tuple[Spacing | None, np.ndarray | None]:
    """The spacing within the breast, and the affine."""
    size = spacing(header, positions)
    placed = affine(header, positions, size)
    if size is None or min(size.x, size.y) >= 1:  # What converters put when they do not know
        return None, placed
    # PS3.3 10.7.1: a pixel spacing equal to the imager's is on the detector, where the breast's shadow is enlarged.
    if (size.y, size.x) == _pair(find(header, "", "ImagerPixelSpacing")) and len(positions) < 2:
        factor = max(float(find(header, "", "EstimatedRadiographicMagnificationFactor") or 1), 1)
        size = Spacing(size.x / factor, size.y / factor, size.z)
    return size, placed


def pixel_size(header: Dataset) -> tuple[float, float] | None:
    """Millimetres between rows and between columns, from the first tag that gives them."""
    return next((pair for tags in PIXEL_SIZE_TAGS if (pair := _pair(find(header, *tags)))), None)


def places(header: Dataset, positions: Sequence[np.ndarray]) -> list[float]:
    """Millimetres along the slices' normal. Empty without an orientation."""
    placed = affine(header, positions[:1], None)
    return [] if placed is None else [round(float(LPS_TO_RAS[:3, :3] @ at @ placed[:3, 2]), 3) for at in positions]


def place(header: Dataset) -> float | None:
    """Of a file that is one slice."""
    along = places(header, frame_positions(header)[:1])
    return along[0] if along else float(header.SliceLocation) if _states(header, "SliceLocation") else None


def spacing(header: Dataset, positions: Sequence[np.ndarray]) -> Spacing | None:
    """As the header states it."""
    if (sizes := pixel_size(header)) is None:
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


def _states(item: Dataset, keyword: str) -> bool:
    """An anonymiser may empty each of several values, and leave the separators between them."""
    if keyword not in item or (element := item[keyword]).is_empty:
        return False
    return element.VM == 1 or any(value not in ("", None) for value in element.value)


def _pair(value: Any) -> tuple[float, float] | None:
    down, across = np.resize(np.array(value or 0, float), 2).tolist()
    return (down, across) if min(down, across) > 0 else None


def _step(positions: Sequence[np.ndarray]) -> np.ndarray:
    return (positions[-1] - positions[0]) / (len(positions) - 1) if len(positions) > 1 else np.zeros(3)
