"""The MONAI Label app. `dbt-mass serve` runs it; the stock server cannot start on pydicom 3."""

from pathlib import Path
from typing import Any

from dbt_mass import __version__
from dbt_mass.label.datastore import WorkspaceDatastore
from dbt_mass.label.infer_tasks import ClickTask, MassTask, RegionsTask
from dbt_mass.label.stock import MONAILabelApp
from dbt_mass.label.strategy_tasks import strategies
from dbt_mass.label.train_tasks import RetrainTask
from dbt_mass.workspace.desk import Desk
from dbt_mass.workspace.model_store import TASKS
from dbt_mass.workspace.store import Workspace

# Slicer runs the first model that has the first label, and where segments overlap the last one wins.
LABELS = ("background", "breast", "pectoral", "unsure", "mass")


class DbtMassApp(MONAILabelApp):
    """`studies` is the workspace's folder."""

    def __init__(
        self, app_dir: str | Path, studies: str | Path, conf: dict[str, str], desk: Desk | None = None
    ) -> None:
        self.desk = desk or Desk(Workspace(studies))
        description = "Masses in breast tomosynthesis and mammograms. For research, not diagnosis."
        super().__init__(str(app_dir), str(studies), conf, "dbt-mass", description, __version__, LABELS)

    def init_datastore(self) -> Any:
        return WorkspaceDatastore(self.desk)

    def init_infers(self) -> dict[str, Any]:
        return {"mass": MassTask(self.desk), "regions": RegionsTask(self.desk), "mass_click": ClickTask(self.desk)}

    def init_trainers(self) -> dict[str, Any]:
        return {task: RetrainTask(self.desk, task) for task in TASKS}

    def init_strategies(self) -> dict[str, Any]:
        return strategies(self.desk)
