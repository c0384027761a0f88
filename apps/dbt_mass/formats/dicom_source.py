"""The DICOM images that a result refers to, and what highdicom is shown of them.

highdicom refuses much of what hospitals have: volumes without a frame of reference, with one position for every
frame or with no pixel spacing, and headers that lack an attribute which may be empty. So it is given a tidy
stand-in, and its output is then pointed at the real images and loses whatever geometry they do not state.
"""

import copy
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import highdicom as hd
import numpy as np
from pydicom import Dataset, uid, valuerep

from dbt_mass.errors import InputError
from dbt_mass.formats import dicom_header
from dbt_mass.formats.dicom_file import open_dicom
from dbt_mass.imaging.scan import Scan, Spacing

LINKS = ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID", "SOPClassUID")
MAY_BE_EMPTY = ("PatientID", "PatientName", "AccessionNumber", "StudyID", "ReferringPhysicianName")
CHECKED = {
    "PatientBirthDate": valuerep.DA,
    "StudyDate": valuerep.DA,
    "StudyTime": valuerep.TM,
    "PatientSex": hd.PatientSexValues,
}
PATIENT = hd.CoordinateSystemNames.PATIENT
UNTURNED = (1, 0, 0, 0, 1, 0)


@dataclass(frozen=True)
class SourceImages:
    """One header for each slice, or one for all."""

    scan: Scan
    headers: tuple[Dataset, ...]

    @classmethod
    def of(cls, scan: Scan) -> SourceImages:
        if not scan.origin.files:
            raise InputError("the input is not a DICOM file, so there is no study to tie it to")
        headers = tuple(_tidied(open_dicom(path).header) for path in scan.origin.files)
        if missing := [keyword for keyword in LINKS if not all(header.get(keyword) for header in headers)]:
            raise InputError(f"the input has no {missing[0]} to tie it to")
        return cls(scan, headers)

    def of_slice(self, z: int) -> tuple[Dataset, int | None]:
        """The slice's image and, if that has frames, its frame number."""
        if len(self.headers) > 1:
            return self.headers[z], None
        return self.headers[0], self._frame(z) + 1 if self.scan.is_volume or self._has_frames else None

    @cached_property
    def positions(self) -> list[np.ndarray] | None:
        """Each slice's corner, if the headers really place the slices in the patient."""
        first, depth = self.headers[0], self.scan.depth
        if not (first.get("FrameOfReferenceUID") and self._spacing and self.scan.affine is not None):
            return None
        positions = self._stated_positions
        normal = np.cross(self._orientation[:3], self._orientation[3:])
        return positions if len({round(float(position @ normal), 4) for position in positions}) == depth else None

    def stand_in(self, slices: Sequence[int]) -> Dataset:
        """A well-formed volume of just these slices, of the same patient and study."""
        volume, shared, spacing = copy.deepcopy(self.headers[0]), Dataset(), self._spacing
        volume.SOPClassUID, volume.NumberOfFrames = uid.BreastTomosynthesisImageStorage, len(slices)
        volume.FrameOfReferenceUID = volume.get("FrameOfReferenceUID") or uid.generate_uid()
        volume.Modality = volume.get("Modality") or "MG"
        volume.LossyImageCompression = "01" if volume.get("LossyImageCompression") == "01" else "00"
        down, across, between = (spacing.y, spacing.x, spacing.z or 1) if spacing else (1, 1, 1)
        shared.PixelMeasuresSequence = hd.PixelMeasuresSequence((down, across), between, between)
        orientation = self._orientation if self.positions else UNTURNED
        shared.PlaneOrientationSequence = hd.PlaneOrientationSequence(PATIENT, orientation)
        volume.SharedFunctionalGroupsSequence = [shared]
        volume.PerFrameFunctionalGroupsSequence = [Dataset() for _ in slices]
        for z, frame in zip(slices, volume.PerFrameFunctionalGroupsSequence, strict=True):
            corner = self.positions[z].tolist() if self.positions else (0, 0, -z)
            frame.PlanePositionSequence = hd.PlanePositionSequence(PATIENT, corner)
        return volume

    def tie(self, segmentation: Dataset, slices: Sequence[int]) -> None:
        """Turns a segmentation of `stand_in(slices)` into one of the real images."""
        references = [_refer(Dataset(), header) for header in self.headers]
        segmentation.SourceImageSequence = references
        segmentation.ReferencedSeriesSequence[0].ReferencedInstanceSequence = references
        for frame in segmentation.PerFrameFunctionalGroupsSequence:
            derivation = frame.DerivationImageSequence[0]
            source = copy.deepcopy(derivation.SourceImageSequence[0])  # Frames of one slice share theirs.
            z = slices[source.ReferencedFrameNumber - 1]
            derivation.SourceImageSequence = [_refer(source, *self.of_slice(z))]
            if not self.positions:
                _number_in_stack(frame, slices.index(z) + 1)
        if not self.positions:
            self._drop_geometry(segmentation)

    def _drop_geometry(self, segmentation: Dataset) -> None:
        """The standard allows this where each frame names the one that it lies on."""
        shared, spacing = segmentation.SharedFunctionalGroupsSequence[0], self._spacing
        del shared.PlaneOrientationSequence, segmentation.FrameOfReferenceUID, segmentation.PositionReferenceIndicator
        segmentation.pop("DimensionOrganizationType", None)
        segmentation.PatientOrientation = self.headers[0].get("PatientOrientation")
        if not (spacing and spacing.z):
            del shared.PixelMeasuresSequence
        depth = segmentation.DimensionIndexSequence[-1]
        depth.DimensionIndexPointer, depth.FunctionalGroupPointer = "InStackPositionNumber", "FrameContentSequence"
        depth.DimensionDescriptionLabel = "Slice"

    @cached_property
    def _stated_positions(self) -> list[np.ndarray]:
        corners = [corner for header in self.headers for corner in dicom_header.frame_positions(header)]
        return [corners[self._frame(z)] for z in range(self.scan.depth)] if len(corners) >= self.scan.depth else []

    def _frame(self, z: int) -> int:
        return self.scan.origin.frames[z] if self.scan.origin.frames else z

    @cached_property
    def _spacing(self) -> Spacing | None:
        """The headers' own, by which a viewer lays the mask over them, even where the user has given another."""
        return dicom_header.spacing(self.headers[0], self._stated_positions)

    @property
    def _has_frames(self) -> bool:
        return "PerFrameFunctionalGroupsSequence" in self.headers[0]

    @property
    def _orientation(self) -> list[float]:
        stated = dicom_header.find(self.headers[0], "PlaneOrientationSequence", "ImageOrientationPatient")
        return [float(cosine) for cosine in stated]


def _tidied(header: Dataset) -> Dataset:
    """With every attribute that highdicom reads, emptied where an anonymiser has left a value that is not allowed."""
    header.decode()
    header.SpecificCharacterSet = "ISO_IR 192"
    for keyword in MAY_BE_EMPTY:
        header.setdefault(keyword, "")
    for keyword, check in CHECKED.items():
        value = ""
        with suppress(ValueError):
            value = str(header.get(keyword) or "") if check(str(header.get(keyword))) else ""
        setattr(header, keyword, value)
    return header


def _refer(item: Dataset, header: Dataset, frame_number: int | None = None) -> Dataset:
    item.ReferencedSOPClassUID, item.ReferencedSOPInstanceUID = header.SOPClassUID, header.SOPInstanceUID
    item.pop("ReferencedFrameNumber", None)
    if frame_number:
        item.ReferencedFrameNumber = frame_number
    return item


def _number_in_stack(frame: Dataset, number: int) -> None:
    del frame.PlanePositionSequence
    content = frame.FrameContentSequence[0]
    content.StackID, content.InStackPositionNumber = "1", number
    content.DimensionIndexValues = [content.DimensionIndexValues[0], number]
