"""Slicer's Train button."""

from typing import Annotated, Any

import msgspec

from dbt_mass.errors import InputError
from dbt_mass.label.params import Params, checked
from dbt_mass.workspace.desk import Desk
from dbt_mass.workspace.label_values import Kind
from dbt_mass.workspace.patients import plain_name
from dbt_mass.workspace.training_plan import FINE_TUNE, RECIPE_MENUS, Request
from dbt_mass.workspace.training_status import Status

ALL = "all"
STATES = {"running": "RUNNING", "done": "DONE", "failed": "ERROR", "stopped": "STOPPED", "interrupted": "STOPPED"}


class TrainParams(Params):
    recipe: str = FINE_TUNE
    hospitals: str = ALL
    epochs: Annotated[int, msgspec.Meta(ge=0, le=10_000)] = 0


class RetrainTask:
    def __init__(self, desk: Desk, task: Kind) -> None:
        self._desk, self._task = desk, task

    def info(self) -> dict[str, Any]:
        return {
            "description": f"Retrains the {self._task} model. With 0 epochs, the number of labels decides.",
            "config": {"recipe": list(RECIPE_MENUS[self._task]), "hospitals": ALL, "epochs": 0},
        }

    def stats(self) -> dict[str, Any]:
        """Of whichever task trains, since Slicer shows the first task's figures only."""
        status = self._desk.jobs.status()
        if status is None:
            return {}
        done = round(status.share_done * status.epochs, 2)
        return {"epoch": done, "total_epochs": status.epochs, "best_metric": status.merit}

    def __call__(self, request: dict[str, Any], datastore: Any) -> dict[str, Any]:
        params = checked(request["params"], TrainParams)
        if params.recipe not in RECIPE_MENUS[self._task]:
            raise InputError(f"the recipe must be one of {', '.join(RECIPE_MENUS[self._task])}")
        text, known = plain_name(params.hospitals), self._desk.workspace.cases.hospitals()
        names = [text] if text in known else [] if text == ALL else text.replace(";", ",").split(",")
        hospitals = tuple(name for name in names if name.strip())
        return as_task(self._desk.jobs.start(Request(self._task, params.recipe, hospitals, params.epochs or None)))


def as_task(status: Status) -> dict[str, Any]:
    return {
        "id": status.request.task,
        "status": STATES[status.state],
        "start_ts": status.started,
        "end_ts": status.ended,
        "details": status.lines,
        "result": status.lines[-1],
        "version": status.version,
        "promoted": status.promoted,
    }
