"""Slicer's menu of strategies. Besides the workspace's own it has `open`, since Slicer cannot ask for a case by id."""

from typing import Any

from dbt_mass.errors import InputError
from dbt_mass.label.params import Params, checked
from dbt_mass.workspace.choosing import LOCKED, STRATEGIES, Pick
from dbt_mass.workspace.desk import Desk


class OpenParams(Params):
    case: str | int = ""


class Next:
    def __init__(self, desk: Desk, name: str) -> None:
        self._desk, self._name = desk, name

    def info(self) -> dict[str, Any]:
        return {"description": STRATEGIES[self._name]}

    def __call__(self, request: dict[str, Any], datastore: Any) -> dict[str, Any]:
        checked(request["params"], Params)
        return _sample(self._desk.next(request["reader"], self._name), datastore)


class Open:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk

    def info(self) -> dict[str, Any]:
        description = f"The case typed under Options; if none, your last one; if `{LOCKED}`, a locked test case."
        return {"description": description, "config": {"case": ""}}

    def __call__(self, request: dict[str, Any], datastore: Any) -> dict[str, Any]:
        text, reader = str(checked(request["params"], OpenParams).case).strip(), request["reader"]
        if text.lower() == LOCKED:
            return _sample(self._desk.next(reader, LOCKED), datastore)
        case_id = self._named(text) if text else self._desk.workspace.labels.last_case_of(reader)
        return _sample(Pick(self._desk.open(reader, case_id).id) if case_id else None, datastore)

    def _named(self, text: str) -> str:
        found = [case.id for case in self._desk.workspace.cases.search(text)]
        if text.lower() in found:
            return text.lower()
        if len(found) != 1:
            raise InputError(f"that matches {', '.join(found[:8]) or 'no case'}; type one case's id or file name")
        return found[0]


def strategies(desk: Desk) -> dict[str, Next | Open]:
    return {**{name: Next(desk, name) for name in STRATEGIES}, "open": Open(desk)}


def _sample(pick: Pick | None, datastore: Any) -> dict[str, Any]:
    if pick is None:
        return {}
    download = datastore.download(pick.case_id)
    # Without the checksum, Slicer would reuse any file of that name that it has cached.
    return {"id": pick.case_id, "name": download.path.name, "checksum": download.checksum, "scored_by": pick.scored_by}
