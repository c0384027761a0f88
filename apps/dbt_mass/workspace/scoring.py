"""Keeps the strategies' scores up to date with the current model and the latest labels."""

from collections.abc import Collection

import msgspec

from dbt_mass.segmentation.pipeline import analyse
from dbt_mass.workspace.choosing import OPEN_TO_CHOICE
from dbt_mass.workspace.label_values import MassLabel
from dbt_mass.workspace.scores import score_of
from dbt_mass.workspace.store import Workspace

OUTDATED = f"""
    SELECT id FROM cases LEFT JOIN scores ON case_id = id
    WHERE {OPEN_TO_CHOICE} AND (
        model IS NOT ? OR label_id IS NOT (SELECT max(id) FROM labels WHERE kind = 'mass' AND case_id = cases.id)
    ) ORDER BY random()
"""


def outdated(workspace: Workspace, apart_from: Collection[str] = ()) -> list[str]:
    """In random order, so that the cases scored so far are a fair sample."""
    found = workspace.database.column(OUTDATED, workspace.models.current("mass").version)
    return [case_id for case_id in found if case_id not in apart_from]


def rescore(workspace: Workspace, case_id: str) -> None:
    version, model = workspace.labels.latest(case_id, "mass"), workspace.models.load("mass")
    label = workspace.labels.content(version.id) if version else None
    marks = label.marks if isinstance(label, MassLabel) else None
    score = score_of(*analyse(workspace.cases[case_id].scan(), model, workspace.models.load("regions")), marks)
    row = (case_id, model.card.version, version and version.id, msgspec.msgpack.encode(score))
    workspace.database.run("INSERT OR REPLACE INTO scores VALUES (?, ?, ?, ?)", *row)
