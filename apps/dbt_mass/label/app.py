"""What a workspace offers Slicer: its datastore, models, trainers and strategies."""

from typing import Any

from dbt_mass import __version__
from dbt_mass.label.datastore import WorkspaceDatastore
from dbt_mass.label.infer_tasks import ClickTask, MassTask, RegionsTask
from dbt_mass.label.strategy_tasks import strategies
from dbt_mass.label.train_tasks import RetrainTask
from dbt_mass.workspace.desk import Desk
from dbt_mass.workspace.model_store import TASKS

ABOUT: dict[str, Any] = {
    "name": "dbt-mass",
    "description": "Masses in breast tomosynthesis and mammograms. For research, not diagnosis.",
    "version": __version__,
    # Slicer runs the first model that has the first label, and where segments overlap the last one wins.
    "labels": ("background", "breast", "pectoral", "unsure", "mass"),
}


class LabelApp:
    def __init__(self, desk: Desk) -> None:
        self.desk, self.datastore = desk, WorkspaceDatastore(desk)
        self.models: dict[str, MassTask | RegionsTask | ClickTask] = {
            "mass": MassTask(desk),
            "regions": RegionsTask(desk),
            "mass_click": ClickTask(desk),
        }
        self.trainers: dict[str, RetrainTask] = {task: RetrainTask(desk, task) for task in TASKS}
        self.strategies = strategies(desk)

    def info(self) -> dict[str, Any]:
        return ABOUT | {
            "models": {name: task.info() for name, task in self.models.items()},
            "trainers": {name: task.info() for name, task in self.trainers.items()},
            "strategies": {name: task.info() for name, task in self.strategies.items()},
            "scoring": {},
            "train_stats": {name: task.stats() for name, task in self.trainers.items()},
            "datastore": self.datastore.status(),
        }
