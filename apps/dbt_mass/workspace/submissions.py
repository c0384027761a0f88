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
IS_EMPTY = "no mass is outlined, so nothing was saved. If this scan has no mass, submit it once more"
BOTH_UNCHANGED = "both proposals are unchanged, so nothing was saved. If both are right, submit them once more"


class UnconfirmedError(InputError):
    """The submission could be an accident. Slicer shows no text but an error's, so that is how the server asks."""


def labels_meant(sent: Segments, shown: Shown, on_screen: Mapping[Kind, Label], scan: Scan) -> list[Label]:
    """The labels to store. `on_screen` has each kind's proposal or earlier label.

    What the reader changed is their word. A proposal that only came along with that is not.
    """

    def if_confirmed(question: str, labels: list[Label]) -> list[Label]:
        if shown.question != question or time.time() - shown.asked_at > CONFIRM_SECONDS:
            raise UnconfirmedError(question)
        return labels

    erased = sent.has_mass_segment and sent.masses.is_empty and shown.masses is not None and not shown.masses.is_empty
    present = [label for label in (None if sent.masses.is_empty else sent.masses, sent.regions) if label]
    if not present:
        return [sent.masses] if erased else if_confirmed(IS_EMPTY, [sent.masses])
    if changed := [label for label in present if not _same(label, on_screen.get(kind_of(label)), sent.masses, scan)]:
        return changed
    accepted = [label for label in present if kind_of(label) in shown.proposed]
    # Painting a region can wipe a mass, so beside regions even an erased one is asked about.
    if erased or (sent.has_mass_segment and sent.masses.is_empty and not accepted):
        return if_confirmed(IS_EMPTY, [sent.masses])
    if len(accepted) > 1:
        return if_confirmed(BOTH_UNCHANGED, accepted)
    # A label that is sent back as it came keeps what a map cannot carry, such as a data set's boxes.
    return accepted or [on_screen[kind_of(label)] for label in present]


def _same(sent: Label, before: Label | None, masses: MassLabel, scan: Scan) -> bool:
    if before is None or sent == before:
        return before is not None
    ours, theirs, hidden = sent.values(scan), before.values(scan), masses.values(scan)
    for z in range(scan.depth):
        differs = ours.slice(z) != theirs.slice(z)
        if differs.any() and (isinstance(sent, MassLabel) or np.any(differs & (hidden.slice(z) == 0))):
            return False
    return True
