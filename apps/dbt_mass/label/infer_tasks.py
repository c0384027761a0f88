"""The three models that Slicer lists. Each returns no file name: the route sends `content` from memory."""

from typing import Any, Literal

from dbt_mass.choices import VOTING_SCHEMES
from dbt_mass.errors import InputError
from dbt_mass.formats.nrrd_writer import nrrd_pieces
from dbt_mass.formats.results import describe
from dbt_mass.imaging.scan import Scan
from dbt_mass.label.handles import Handle
from dbt_mass.label.params import Params, checked
from dbt_mass.segmentation.clicks import Voxel
from dbt_mass.workspace.desk import Desk, Outline
from dbt_mass.workspace.label_values import Kind, Label
from dbt_mass.workspace.segments import MASS_SEGMENTS, REGION_SEGMENTS

CURRENT, DEFAULT = "current", "default"
LATEST_LABEL, MODEL = "latest label", "model"
THRESHOLDS = (DEFAULT, *(f"{tenth / 10}" for tenth in range(1, 10)))

Reply = tuple[str, dict[str, Any]]


class InferParams(Params):
    result_extension: Literal[".nrrd"] = ".nrrd"
    result_dtype: Literal["uint8"] = "uint8"


class RegionsParams(InferParams):
    region_model: str = CURRENT
    start_from: Literal["latest label", "model"] = "latest label"


class MassParams(RegionsParams):
    model_version: str = CURRENT
    voting: str = DEFAULT
    threshold: float | Literal["default"] = "default"


class ClickParams(InferParams):
    label: str = "mass"
    foreground: list[Voxel] = []  # noqa: RUF012
    background: list[Voxel] = []  # noqa: RUF012


class DeskTask:
    """A request has the `image` as a `Handle`, the `reader`, and the client's `params`."""

    def __init__(self, desk: Desk, kind: str, labels: dict[str, int], description: str) -> None:
        self._desk, self._kind, self.labels, self.description = desk, kind, labels, description

    def info(self) -> dict[str, Any]:
        return {
            "type": self._kind,
            "labels": self.labels,
            "dimension": 3,  # With 2, Slicer visits every pixel in Python at each click.
            "description": self.description,
            "config": self.config(),
        }

    def config(self) -> dict[str, Any]:
        return {}

    def is_valid(self) -> bool:
        return True  # A workspace holds only trained models, and one is always current.

    def _menu(self, task: Kind) -> list[str]:
        return [CURRENT, *(model.version for model in reversed(self._desk.workspace.models.all(task)))]

    def _version(self, choice: str, task: Kind) -> str | None:
        """A shipped network also goes by its name."""
        named = {m.folder.name.removeprefix(f"{task}-"): m.version for m in self._desk.workspace.models.shipped}
        return None if choice == CURRENT else named.get(choice, choice)

    def _reply(self, placed: Scan, label: Label, **params: Any) -> Reply:
        values = label.values(placed)
        return "", {"content": b"".join(nrrd_pieces(values, compress=True)), "label_names": self.labels, **params}

    def _outlined(self, handle: Handle, outline: Outline) -> Reply:
        facts = (describe(outline.result) if outline.result else {}) | _of(outline)
        return self._reply(handle.placed(self._desk.case(handle.case_id).scan), outline.label, **facts)


class MassTask(DeskTask):
    def __init__(self, desk: Desk) -> None:
        description = "The case's latest label or, if it has none, the masses that the model finds."
        super().__init__(desk, "segmentation", {"background": 0, **MASS_SEGMENTS}, description)

    def config(self) -> dict[str, Any]:
        return {
            "start_from": [LATEST_LABEL, MODEL],
            "voting": [DEFAULT, *VOTING_SCHEMES],
            "threshold": list(THRESHOLDS),
            "model_version": self._menu("mass"),
            "region_model": self._menu("regions"),
        }

    def __call__(self, request: dict[str, Any]) -> Reply:
        params, handle = checked(_with_number(request["params"], "threshold"), MassParams), request["image"]
        outline = self._desk.masses(
            request["reader"],
            handle.case_id,
            params.start_from == MODEL,
            self._version(params.model_version, "mass"),
            self._version(params.region_model, "regions"),
            None if params.voting == DEFAULT else params.voting,
            None if isinstance(params.threshold, str) else params.threshold,
        )
        return self._outlined(handle, outline)


class RegionsTask(DeskTask):
    def __init__(self, desk: Desk) -> None:
        super().__init__(desk, "segmentation", REGION_SEGMENTS, "Breast and pectoral muscle.")

    def config(self) -> dict[str, Any]:
        return {"start_from": [LATEST_LABEL, MODEL], "region_model": self._menu("regions")}

    def __call__(self, request: dict[str, Any]) -> Reply:
        params, handle = checked(request["params"], RegionsParams), request["image"]
        version = self._version(params.region_model, "regions")
        outline = self._desk.regions(request["reader"], handle.case_id, params.start_from == MODEL, version)
        return self._outlined(handle, outline)


class ClickTask(DeskTask):
    def __init__(self, desk: Desk) -> None:
        description = "Outlines the mass under a foreground click. A background click trims or removes one."
        super().__init__(desk, "deepgrow", {"mass": 1}, description)

    def __call__(self, request: dict[str, Any]) -> Reply:
        params, handle = checked(request["params"], ClickParams), request["image"]
        if params.label.strip().lower() != "mass":
            raise InputError("clicks outline masses only; choose the label mass first")
        case = self._desk.case(handle.case_id)
        axis = (placed := handle.placed(case.scan)).slice_axis
        x, y = (other for other in range(3) if other != axis)
        add, remove = ([(p[x], p[y], p[axis]) for p in points] for points in (params.foreground, params.background))
        return self._reply(placed, self._desk.click(request["reader"], case, add, remove))


def _of(outline: Outline) -> dict[str, Any]:
    if version := outline.version:
        return {"source": "label", "version": version.id, "author": version.author, "time": version.time}
    return {"source": "model", "model": outline.model} if outline.model else {"source": "nothing: a locked test case"}


def _with_number(values: dict[str, Any], name: str) -> dict[str, Any]:
    """A menu's choice arrives as text."""
    try:
        return values | {name: float(str(values[name]).replace(",", "."))}
    except KeyError, ValueError:
        return values
