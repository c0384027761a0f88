"""Whether a DICOM file is an X-ray image of a breast that can be used."""

import re

from pydicom import Dataset

from dbt_mass.errors import InputError, NotAScanError
from dbt_mass.formats import dicom_header
from dbt_mass.formats.dicom_file import DicomFile
from dbt_mass.formats.dicom_origin import TOMO, is_synthetic, says, vendor, view

NOT_AN_IMAGE = "DICOM without an image (reports, directories)"
UNSPECIFIC_MODALITIES = ("", "RG", "OT", "SC", "DF")  # scanned films and converted pictures
X_RAY_MODALITIES = ("MG", "CR", "DX", "CT", *UNSPECIFIC_MODALITIES)
OTHER_CLASSES = r"\b(MR|Ultrasound|US|PET|Positron|Nuclear|VL|RT|XA|Angiographic|Ophthalmic)\b"
BREAST = r"breast|mamm|\bmamas?\b|\bseins?\b|\bbrust\b|\bborst\b"
OTHER_PARTS = (
    r"\b(chest|thorax|lung|heart|ribs?|head|brain|skull|neck|jaw|abdomen|pelvis|hip|[ctl]?spine|shoulder|clavicle|arm"
    r"|elbow|wrist|hand|leg|knee|ankle|foot|extremity|wholebody|specimen|phantom)\b"
)
BLANKED = r"^(unknown|anon\w*|removed|redacted|none|n/?a|other|undefined|unspecified|x+)$"  # by an anonymiser
DESCRIPTIONS = (
    *("SeriesDescription", "StudyDescription", "ProtocolName", "PositionerType"),
    *("AcquisitionDeviceProcessingDescription", "PerformedProcedureStepDescription"),
)
MAMMOGRAPHY_KVP = (20, 35)  # Other radiographs start at 40.
FINEST_CT_MM = 0.5
HOLOGIC_PRIVATE_GROUP = 0x7E01
EXPORT_AGAIN = "export it again from the Hologic workstation or PACS as a Breast Tomosynthesis Object (BTO)"


def check_is_scan(file: DicomFile) -> None:
    """Raises `NotAScanError` for the other things in a study, and `InputError` for a scan that cannot be used."""
    header, kind = file.header, dicom_header.kind(file.header)
    is_private_object = "SeriesInstanceUID" in header and "Rows" not in header and file.start is None
    if "Image" not in kind and ("Storage" in kind or is_private_object):
        raise NotAScanError(f"this DICOM file ({kind}) is not an image", NOT_AN_IMAGE)
    captured = "Secondary Capture" in kind
    if file.start is None and header.get("BitsAllocated", 0) <= 16:
        advice = f"; if it is tomosynthesis, {EXPORT_AGAIN}" if captured and vendor(header) == "Hologic" else ""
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


def _is_projection(header: Dataset) -> bool:
    description = header.get("SeriesDescription")
    return not is_synthetic(header) and (
        "Breast Projection" in dicom_header.kind(header)
        or says(r"tomo proj|\bprojection\b", header.get("ImageType"))
        or (says(TOMO, description) and says(r"\bprojections?\b", description))
    )


def _other_subject(header: Dataset) -> str | None:
    """Why it is no breast X-ray. The modality alone does not tell: old films say RG, and some tomosynthesis CT."""
    modality, kind = re.sub(f"(?i){BLANKED}", "", str(header.get("Modality") or "")).upper(), dicom_header.kind(header)
    if modality not in X_RAY_MODALITIES:
        return f"its modality is {modality[:16]!r}"
    if re.search(OTHER_CLASSES, kind):
        return f"it is {kind}"
    if header.get("QualityControlImage") == "YES" or says("screen save", header.get("ImageType")):
        return "it is a quality control image or a saved screen"
    regions = dicom_header.find(header, "FrameAnatomySequence", "AnatomicRegionSequence") or ()
    named = [header.get("BodyPartExamined"), header.get("OrganExposed"), *(r.get("CodeMeaning") for r in regions)]
    parts = [part for part in named if not says(BLANKED, part)]
    if says(OTHER_PARTS, *parts) and not says(BREAST, *parts):
        return "its header names another part of the body"
    described = [header.get(tag) for tag in DESCRIPTIONS]
    if says(BREAST, kind) or modality == "MG" or view(header):
        return None
    if modality == "CT" and max(dicom_header.pixel_size(header) or [0]) >= FINEST_CT_MM:
        return "it is a CT scan"
    if says(BREAST, *parts, *described) or (not any(parts) and says(TOMO, header.get("ImageType"), *described)):
        return None
    # A film says no more than a plain picture does, and a tube voltage that low is used on nothing else.
    likely = modality in UNSPECIFIC_MODALITIES or MAMMOGRAPHY_KVP[0] <= (header.get("KVP") or 0) <= MAMMOGRAPHY_KVP[1]
    if likely and not any(parts) and not says(OTHER_PARTS, *described):
        return None
    advice = "if it is one, set BodyPartExamined to BREAST"
    return f"its modality is {modality or 'empty'}, and nothing in its header names a breast; {advice}"
