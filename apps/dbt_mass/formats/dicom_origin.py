"""What a DICOM header says of a breast image: its vendor, side, view and kind."""

import re
from pathlib import Path

from pydicom import Dataset

from dbt_mass.formats import dicom_header
from dbt_mass.imaging.origin import MAMMOGRAM, SYNTHETIC_2D, TOMOSYNTHESIS, Origin

TOMO = r"tomosynth|\btomo\b|\bdbt\b"
SYNTHETIC = r"generated 2d|tomo 2d|\b[cs] ?view\b|\bv ?preview\b|(insight|intelligent) ?2d|synthetic|synthesi[sz]ed"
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


def origin(header: Dataset, files: tuple[Path, ...], depth: int) -> Origin:
    patient = str(header.get("PatientID") or "").strip() or None
    # BCS-DBT's laterality is often wrong; its tables have the right one.
    known_side = None if re.fullmatch(r"DBT-P\d+", patient or "") else side(header)
    return Origin(patient, vendor(header), known_side, view(header), _kind(header, depth), files)


def side(header: Dataset) -> str | None:
    frames = dicom_header.find(header, "FrameAnatomySequence", "FrameLaterality")
    stated = (str(value).upper()[:1] for value in (header.get("ImageLaterality"), frames, header.get("Laterality")))
    return next((letter for letter in stated if letter in ("L", "R")), None) or _written_view(header)[0]


def is_synthetic(header: Dataset) -> bool:
    return says(SYNTHETIC, header.get("ImageType"), header.get("SeriesDescription"))


def is_slice(header: Dataset) -> bool:
    return header.get("Modality") == "CT" or says(TOMO, dicom_header.kind(header), header.get("ImageType"))


def _kind(header: Dataset, depth: int) -> str:
    if depth == 1 and is_synthetic(header):
        return SYNTHETIC_2D
    return TOMOSYNTHESIS if depth > 1 or is_slice(header) else MAMMOGRAM


def view(header: Dataset) -> str | None:
    codes = {item.get("CodeValue") for item in header.get("ViewCodeSequence") or ()}
    coded = (name for name, own in VIEW_CODES.items() if codes & set(own))
    return next(coded, None) or _written_view(header)[1]


def _written_view(header: Dataset) -> tuple[str | None, str | None]:
    """The side and view in text such as `MLO`, `RCC` or `L MLO C-View`. CBIS-DDSM has the view as its orientation."""
    views = "|".join(VIEW_CODES)
    for tag, pattern in (
        ("ViewPosition", rf"^([LR])?? ?({views})$"),
        ("PatientOrientation", rf"^([LR])?? ?({views})$"),
        ("SeriesDescription", r"\b([LR]) ?(CC|MLO)\b"),
    ):
        if found := re.search(pattern, _words(header.get(tag)).upper()):
            return found[1], found[2]
    return None, None


def vendor(header: Dataset) -> str | None:
    stated = str(header.get("Manufacturer") or "").strip()
    return next((name for name, pattern in VENDORS.items() if says(pattern, stated)), stated or None)


def says(pattern: str, *values: object) -> bool:
    return bool(re.search(pattern, _words(*values), re.IGNORECASE))


def _words(*values: object) -> str:
    return re.sub(r"[_^-]", " ", " | ".join(str(value) for value in values if value))
