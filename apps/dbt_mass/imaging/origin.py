"""What a file's header says about where a scan came from."""

from dataclasses import dataclass, field
from pathlib import Path

TOMOSYNTHESIS, SYNTHETIC_2D, MAMMOGRAM = "tomosynthesis", "synthetic 2D", "mammogram"


@dataclass(frozen=True)
class Origin:
    """None where the header is silent. `side` is L or R, and `view` is CC, MLO and so on.

    `files` are the DICOM files in slice order. They and `patient_id` can name a patient, so they stay out of `repr`.
    `frames` is each slice's frame, from 0, in a file that stores them shuffled. Otherwise it is empty.
    """

    patient_id: str | None = field(default=None, repr=False)
    vendor: str | None = None
    side: str | None = None
    view: str | None = None
    kind: str | None = None
    files: tuple[Path, ...] = field(default=(), repr=False)
    frames: tuple[int, ...] = field(default=(), repr=False)
