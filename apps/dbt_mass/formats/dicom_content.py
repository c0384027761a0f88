"""What a DICOM file shows: whether it is an X-ray image of a breast, and of what kind."""

import re
from pathlib import Path

from pydicom import Dataset

from dbt_mass.errors import InputError, NotAScanError
from dbt_mass.formats import dicom_header
from dbt_mass.formats.dicom_file import DicomFile
from dbt_mass.imaging.origin import MAMMOGRAM, SYNTHETIC_2D, TOMOSYNTHESIS, Origin

NOT_AN_IMAGE = "DICOM without an image (reports, directories)"
UNSPECIFIC_MODALITIES = ("", "RG", "OT", "SC", "DF")  # scanned films and converted pictures
X_RAY_MODALITIES = ("MG", "CR", "DX", "CT", *UNSPECIFIC_MODALITIES)
OTHER_CLASSES = r"\b(MR|Ultrasound|US|PET|Positron|Nuclear|VL|RT|XA|Angiographic|Ophthalmic)\b"
BREAST = r"breast|mamm|\bmamas?\b|\bseins?\b|\bbrust\b|\bborst\b"
OTHER_PARTS = (
    r"\b(chest|thorax|lung|heart|ribs?|head|brain|skull|neck|jaw|abdomen|pelvis|hip|[ctl]?spine|shoulder|clavicle|arm"
    r"|elbow|wrist|hand|leg|knee|ankle|foot|extremity|wholebody|specimen|phantom)\b"
)
TOMO = r"tomosynth|\btomo\b|\bdbt\b"
SYNTHETIC = r"generated 2d|tomo 2d|\b[cs] ?view\b|\bv ?preview\b|(insight|intelligent) ?2d|synthetic|synthesi[sz]ed"
FINEST_CT_MM = 0.5
HOLOGIC_PRIVATE_GROUP = 0x7E01
EXPORT_AGAIN = "export it again from the Hologic workstation or PACS as a Breast Tomosynthesis Object (BTO)"
VENDORS = {
    "Hologic": r"hologic|lorad",
    "GE": r"^ge\b|general electric",
    "Siemens": "siemens",
    "Fujifilm": "fuji",
    "Philips": "philips",
}
# PS3.16 CID 4014, in SNOMED CT's codes and the older SNOMED RT's
VIEW_CODES = {
    "CC": ("399162004", "R-10242"),
    "MLO": ("399368009", "R-10226"),
    "ML": ("399260004", "R-10224"),
    "LM": ("399352003", "R-10228"),
    "LMO": ("399099002", "R-10230"),
    "FB": ("399196006", "R-10244"),
    "SIO": ("399188001", "R-102D0"),
    "ISO": ("441555000", "R-40AAA"),
    "XCCL": ("399192008", "R-1024A"),
    "XCCM": ("399101009", "R-1024B"),
}


def check_is_scan(file: DicomFile) -> None:
    """Raises `NotAScanError` for the other things in a study, and `InputError` for a scan that cannot be used."""
    header, kind = file.header, dicom_header.kind(file.header)
    is_private_object = "SeriesInstanceUID" in header and "Rows" not in header and file.start is None
    if "Image" not in kind and ("Storage" in kind or is_private_object):
        raise NotAScanError(f"this DICOM file ({kind}) is not an image", NOT_AN_IMAGE)
    captured = "Secondary Capture" in kind
    if file.start is None and header.get("BitsAllocated", 0) <= 16:
        advice = f"; if it is tomosynthesis, {EXPORT_AGAIN}" if captured and _vendor(header) == "Hologic" else ""
        raise InputError(f"this DICOM file ({kind}) has no pixel data, or is cut short before it{advice}")
    if other := _other_subject(header):
        raise NotAScanError(f"this is not an X-ray image of a breast: {other}", "not a breast X-ray")
    if _is_projection(header):
        raise NotAScanError("these are tomosynthesis projections; export the reconstructed slices", "projections")
    if header.get("PresentationIntentType") == "FOR PROCESSING" or "For Processing" in kind:
        raise NotAScanError(
            'this is a raw "For Processing" image; export the "For Presentation" one', 'raw "For Processing"'
        )
    if captured and file.depth == 1 and any(tag.group == HOLOGIC_PRIVATE_GROUP for tag in header.keys()):  # noqa: SIM118
        raise InputError(f"this Hologic secondary capture hides its slices in private tags; {EXPORT_AGAIN}")
    if header.get("InConcatenationTotalNumber") != 1 and header.get("ConcatenationUID"):
        raise InputError("this is one part of a volume that was split (a concatenation); export it as one file")


def origin(header: Dataset, files: tuple[Path, ...], depth: int) -> Origin:
    patient = str(header.get("PatientID") or "").strip() or None
    # BCS-DBT's laterality is often wrong; its tables have the right one.
    known_side = None if re.fullmatch(r"DBT-P\d+", patient or "") else side(header)
    return Origin(patient, _vendor(header), known_side, _view(header), _kind(header, depth), files)


def side(header: Dataset) -> str | None:
    frames = dicom_header.find(header, "FrameAnatomySequence", "FrameLaterality")
    stated = (str(value).upper()[:1] for value in (header.get("ImageLaterality"), frames, header.get("Laterality")))
    return next((letter for letter in stated if letter in ("L", "R")), None)


def is_synthetic(header: Dataset) -> bool:
    return _says(SYNTHETIC, header.get("ImageType"), header.get("SeriesDescription"))


def _kind(header: Dataset, depth: int) -> str:
    if depth == 1 and is_synthetic(header):
        return SYNTHETIC_2D
    is_slice = header.get("Modality") == "CT" or _says(TOMO, dicom_header.kind(header), header.get("ImageType"))
    return TOMOSYNTHESIS if depth > 1 or is_slice else MAMMOGRAM


def _view(header: Dataset) -> str | None:
    codes = {item.get("CodeValue") for item in header.get("ViewCodeSequence") or ()}
    # CBIS-DDSM has the view in place of the orientation.
    stated = {str(header.get(tag)).upper() for tag in ("ViewPosition", "PatientOrientation")}
    coded = (view for view, own in VIEW_CODES.items() if codes & set(own))
    return next(coded, None) or next((view for view in VIEW_CODES if view in stated), None)


def _vendor(header: Dataset) -> str | None:
    stated = str(header.get("Manufacturer") or "").strip()
    return next((name for name, pattern in VENDORS.items() if _says(pattern, stated)), stated or None)


def _is_projection(header: Dataset) -> bool:
    description = header.get("SeriesDescription")
    return not is_synthetic(header) and (
        "Breast Projection" in dicom_header.kind(header)
        or _says(r"tomo proj|\bprojection\b", header.get("ImageType"))
        or (_says(TOMO, description) and _says(r"\bprojections?\b", description))
    )


def _other_subject(header: Dataset) -> str | None:
    """Why it is no breast X-ray. The modality alone does not tell: old films say RG, and some tomosynthesis CT."""
    modality, kind = str(header.get("Modality") or "").upper(), dicom_header.kind(header)
    if modality not in X_RAY_MODALITIES:
        return f"its modality is {modality[:16]!r}"
    if re.search(OTHER_CLASSES, kind):
        return f"it is {kind}"
    if header.get("QualityControlImage") == "YES" or _says("screen save", header.get("ImageType")):
        return "it is a quality control image or a saved screen"
    regions = dicom_header.find(header, "FrameAnatomySequence", "AnatomicRegionSequence") or ()
    parts = [header.get("BodyPartExamined"), header.get("OrganExposed"), *(r.get("CodeMeaning") for r in regions)]
    if _says(OTHER_PARTS, *parts) and not _says(BREAST, *parts):
        return "its header names another part of the body"
    described = [header.get(tag) for tag in ("SeriesDescription", "StudyDescription", "ProtocolName")]
    if _says(BREAST, kind) or modality == "MG" or _view(header):
        return None
    if modality == "CT" and max(dicom_header.pixel_size(header) or [0]) >= FINEST_CT_MM:
        return "it is a CT scan"
    if _says(BREAST, *parts, *described) or (not any(parts) and _says(TOMO, header.get("ImageType"), *described)):
        return None
    if modality in UNSPECIFIC_MODALITIES and not any(parts) and not _says(OTHER_PARTS, *described):
        return None  # It says no more than a plain picture does.
    return f"its modality is {modality or 'empty'}, and nothing in its header names a breast"


def _says(pattern: str, *values: object) -> bool:
    words = re.sub(r"[_^-]", " ", " | ".join(str(value) for value in values if value))
    return bool(re.search(pattern, words, re.IGNORECASE))
