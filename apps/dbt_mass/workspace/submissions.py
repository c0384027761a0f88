"""Decides what one map of all segments says about masses and about regions, given what its reader was shown."""

import time
from collections.abc import Mapping

import numpy as np

from dbt_mass.errors import InputError
from dbt_mass.imaging.scan import Scan
from dbt_mass.workspace.label_values import Kind, Label, MassLabel, kind_of
from dbt_mass.workspace.readings import Shown
from dbt_mass.workspace.segments import Segments

CONFIRM_SECONDS = 600


class UnconfirmedEmptyError(InputError):
    """An untouched segmentation looks exactly like a confirmed negative."""

    def __init__(self) -> None:
        super().__init__("nothing is outlined, so nothing was saved. If this scan has no mass, submit it once more")


def labels_meant(sent: Segments, shown: Shown, on_screen: Mapping[Kind, Label], scan: Scan) -> list[Label]:
    """The labels to store. `on_screen` has each kind's proposal or earlier label.

    What the reader changed is their word. A proposal that only came along with that is not; it takes a
    submission that changes nothing else.
    """
    if sent.masses.is_empty and sent.regions is None:
        erased = sent.has_mass_segment and shown.masses is not None and not shown.masses.is_empty
        if not erased and time.time() - shown.asked_if_empty > CONFIRM_SECONDS:
            raise UnconfirmedEmptyError
        return [sent.masses]
    # Painting a region can wipe a mass, so an empty mass segment beside regions says nothing.
    present = [label for label in (None if sent.masses.is_empty else sent.masses, sent.regions) if label]
    changed = [label for label in present if not _same(label, on_screen.get(kind_of(label)), sent.masses, scan)]
    confirmed = [label for kind in shown.proposed for label in present if kind_of(label) == kind]
    # A label that is sent back as it came keeps what a map cannot carry, such as a data set's boxes.
    return changed or confirmed[-1:] or [on_screen[kind_of(label)] for label in present]


def _same(sent: Label, before: Label | None, masses: MassLabel, scan: Scan) -> bool:
    if before is None or sent == before:
        return before is not None
    ours, theirs, hidden = sent.values(scan), before.values(scan), masses.values(scan)
    for z in range(scan.depth):
        differs = ours.slice(z) != theirs.slice(z)
        if differs.any() and (isinstance(sent, MassLabel) or np.any(differs & (hidden.slice(z) == 0))):
            return False
    return True
