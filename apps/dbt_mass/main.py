"""The app as MONAI Label's own code loads it. `dbt-mass serve` offers the same tasks through its own routes."""

from pathlib import Path
from typing import Any

from dbt_mass.label.app import ABOUT, LabelApp
from dbt_mass.label.stock import MONAILabelApp
from dbt_mass.workspace.desk import Desk
from dbt_mass.workspace.store import Workspace


class DbtMassApp(MONAILabelApp):
    """`studies` is the workspace's folder."""

    def __init__(self, app_dir: str | Path, studies: str | Path, conf: dict[str, str]) -> None:
        self._app = LabelApp(Desk(Workspace(studies)))
        super().__init__(str(app_dir), str(studies), conf, **ABOUT)

    def init_datastore(self) -> Any:
        return self._app.datastore

    def init_infers(self) -> dict[str, Any]:
        return self._app.models

    def init_trainers(self) -> dict[str, Any]:
        return self._app.trainers

    def init_strategies(self) -> dict[str, Any]:
        return self._app.strategies
