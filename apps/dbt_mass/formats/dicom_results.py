"""A result as a DICOM Segmentation and a measurement report (TID 1500), in the source's study."""

import logging
import warnings
from pathlib import Path
from typing import Any

import highdicom as hd
import numpy as np
from pydicom import Dataset, uid
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from dbt_mass import __version__
from dbt_mass.errors import InputError
from dbt_mass.formats.dicom_source import SourceImages
from dbt_mass.imaging.finding import Finding
from dbt_mass.imaging.segmentation import Segmentation

PRODUCT = "dbt-mass"
DEVICE_UID = uid.generate_uid(entropy_srcs=[PRODUCT])
SEGMENTATION_SERIES, REPORT_SERIES = 9001, 9002
ORANGE = hd.color.CIELabColor(77, 18, 81)
PIXELS = Code("{pixels}", "UCUM", "pixels")

# Their warnings and logs quote header values, which can identify a patient.
warnings.filterwarnings("ignore", module="highdicom")
warnings.filterwarnings("ignore", "The string .* is unlikely to represent the intended person name")
logging.getLogger("highdicom").setLevel(logging.CRITICAL)


def write_dicom(result: Segmentation, segmentation_file: Path, report_file: Path) -> None:
    sources = SourceImages.of(result.scan)
    try:
        segmentation = _segmentation(result, sources)
        report = _report(result, sources, segmentation)
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        # Not the message, which may quote the header.
        raise InputError(f"the input's header is too irregular to tie it to ({type(error).__name__})") from error
    segmentation.save_as(segmentation_file, enforce_file_format=True)
    report.save_as(report_file, enforce_file_format=True)


def _segmentation(result: Segmentation, sources: SourceImages) -> Dataset:
    """A segment for each accepted mass, and frames only where there is one. With no mass, one empty frame."""
    masses = result.accepted
    slices = sorted({z for mass in masses for z in mass.box.slices}) or [0]
    labels = np.zeros((len(slices), *result.scan.shape[1:]), np.min_scalar_type(len(masses)))
    for number, mass in reversed(list(enumerate(masses, 1))):  # The better one keeps what two share.
        for z in mass.box.slices:
            labels[slices.index(z)][mass.box.plane][mass.shape.on(z)] = number
    names = [f"Mass {number}" for number in range(1, len(masses) + 1)] or ["No mass found"]
    segmentation = hd.seg.Segmentation(
        [sources.stand_in(slices)],
        labels,
        hd.seg.SegmentationTypeValues.BINARY,
        [_segment(number, name, result.model) for number, name in enumerate(names, 1)],
        content_label="MASSES",
        omit_empty_frames=bool(masses),
        **_new_series(SEGMENTATION_SERIES, "masses"),
    )
    sources.tie(segmentation, slices)
    return segmentation


def _segment(number: int, name: str, model: str) -> hd.seg.SegmentDescription:
    return hd.seg.SegmentDescription(
        number,
        name,
        codes.SCT.MorphologicallyAbnormalStructure,
        codes.SCT.Mass,
        hd.seg.SegmentAlgorithmTypeValues.AUTOMATIC,
        hd.AlgorithmIdentificationSequence(PRODUCT, codes.DCM.ArtificialIntelligence, model[-64:]),
        tracking_uid=hd.UID(),
        tracking_id=name,
        anatomic_regions=[codes.SCT.Breast],
        display_color=ORANGE,
    )


def _report(result: Segmentation, sources: SourceImages, segmentation: Dataset) -> Dataset:
    algorithm = hd.sr.AlgorithmIdentification(
        PRODUCT, result.model, [f"voting={result.voting}", f"threshold={result.threshold}"]
    )
    groups: list[Any] = [
        _mass_group(mass, segment, segmentation, sources, algorithm)
        for mass, segment in zip(result.accepted, segmentation.SegmentSequence, strict=False)
    ]
    whole = hd.sr.MeasurementsAndQualitativeEvaluations(
        hd.sr.TrackingIdentifier(hd.UID(), "Whole scan"),
        algorithm_id=algorithm,
        measurements=[hd.sr.Measurement(codes.SCT.Score, round(result.score, 4), codes.UCUM.NoUnits)],
        source_images=[hd.sr.SourceImageForMeasurementGroup(h.SOPClassUID, h.SOPInstanceUID) for h in sources.headers],
    )
    device = hd.sr.ObserverContext(codes.DCM.Device, hd.sr.DeviceObserverIdentifyingAttributes(DEVICE_UID, PRODUCT))
    context = hd.sr.ObservationContext(observer_device_context=device)
    content = hd.sr.MeasurementReport(context, codes.SCT.Mammography, [*groups, whole])
    series = _new_series(REPORT_SERIES, "measurements")
    evidence = [sources.stand_in([0]), *sources.headers[1:], *([segmentation] if groups else [])]
    evidence[0].SOPClassUID = sources.headers[0].SOPClassUID
    return hd.sr.ComprehensiveSR(evidence, content[0], is_complete=True, **series)


def _mass_group(
    mass: Finding, segment: Dataset, segmentation: Dataset, sources: SourceImages, algorithm: Any
) -> hd.sr.VolumetricROIMeasurementsAndQualitativeEvaluations:
    size = mass.size
    diameter = (size.diameter_mm, codes.UCUM.Millimeter) if size.diameter_mm else (size.diameter_px, PIXELS)
    sizes = [
        (codes.SCT.LongAxis, *diameter),
        (codes.SCT.Area, size.area_mm2, codes.UCUM.SquareMillimeter),
        (codes.SCT.Volume, size.volume_mm3, codes.UCUM.CubicMillimeter),
    ]
    measurements = [hd.sr.Measurement(name, round(value, 1), unit) for name, value, unit in sizes if value is not None]
    images = {header.SOPInstanceUID: header.SOPClassUID for header, _ in map(sources.of_slice, mass.box.slices)}
    return hd.sr.VolumetricROIMeasurementsAndQualitativeEvaluations(
        hd.sr.TrackingIdentifier(segment.TrackingUID, segment.TrackingID),
        referenced_segment=hd.sr.ReferencedSegment(
            segmentation.SOPClassUID,
            segmentation.SOPInstanceUID,
            segment.SegmentNumber,
            source_images=[hd.sr.SourceImageForSegmentation(kind, instance) for instance, kind in images.items()],
        ),
        finding_type=codes.SCT.Mass,
        finding_sites=[hd.sr.FindingSite(codes.SCT.Breast)],
        algorithm_id=algorithm,
        measurements=[*measurements, hd.sr.Measurement(codes.SCT.Score, round(mass.score, 4), codes.UCUM.NoUnits)],
    )


def _new_series(number: int, content: str) -> dict[str, Any]:
    return {
        "series_instance_uid": hd.UID(),
        "series_number": number,
        "series_description": f"{PRODUCT} {content} (research, not diagnosis)",
        "sop_instance_uid": hd.UID(),
        "instance_number": 1,
        "manufacturer": PRODUCT,
        "manufacturer_model_name": PRODUCT,
        "software_versions": __version__,
        "device_serial_number": "none",
    }
