"""FROC and ROC with their intervals. A point on a curve sets the threshold, and lists the masses missed there."""

import tempfile
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import gradio as gr

from dbt_mass.errors import InputError
from dbt_mass.evaluation.evaluate import refuse_seen, rows_to_score
from dbt_mass.evaluation.operating_points import LIMITS, Line
from dbt_mass.segmentation.pipeline import segment
from dbt_mass_webui.markup import part, render
from dbt_mass_webui.miss_view import MissView
from dbt_mass_webui.models import Models
from dbt_mass_webui.scores import Scores, score, shipped
from dbt_mass_webui.segment_tab import Decision, decide
from dbt_mass_webui.tab import Call, Changes, Tab, notice, panel

if TYPE_CHECKING:
    from dbt_mass.workspace.store import Workspace

FACETS = {"site": "Hospital", "voting": "Voting scheme", "model": "Model"}
ROCS = [("findings", "finding_roc"), ("scans", "scan_roc")]
SPLITS = {
    "validation": "The workspace's validation patients, who also tune its models",
    "test": "The workspace's locked test patients",
}


class Selection(NamedTuple):
    """The lines that differ in `facet` from the `chosen` one are drawn with it."""

    facet: str
    chosen: Line
    threshold: float
    roc: str = "finding_roc"


class EvaluateTab(Tab):
    def __init__(self, models: Models) -> None:
        self._models = models
        first = self._first(shipped())
        with gr.Row(elem_classes="desk"):
            with gr.Column(elem_classes="side"):
                self.source = panel(part("data_sets", list(SPLITS) if models.workspace else []), "evaluate-upload")
                self.notice = notice("evaluate")
                compared = [(label, facet) for facet, label in FACETS.items()]
                self.facet = gr.Radio(compared, value=first.facet, label="Compare by", elem_id="compare")
                self.filters = {
                    facet: gr.Dropdown(
                        shipped().values(facet), value=getattr(first.chosen, facet), label=label, filterable=False
                    )
                    for facet, label in FACETS.items()
                }
            with gr.Column(elem_classes="stage"):
                self.curves = panel(self._drawn(shipped(), first), "curves")
        self.miss = panel(name="miss")
        self.outputs = [self.notice, self.facet, *self.filters.values(), self.curves, self.miss]
        controls: list[gr.Radio | gr.Dropdown] = [self.facet, *self.filters.values()]
        self.on(self.source.select, self._load, busy=self.curves)
        self.on([control.input for control in controls], self._filter, controls)
        self.on([self.curves.select, self.miss.select], self._pick)
        self.on(self.curves.submit, self._open_miss, busy=self.curves)

    def _first(self, scores: Scores) -> Selection:
        voting = self._models.mass().card.voting
        line = next(line for line in scores.lines if line.voting == voting and line.masses)
        return Selection(next(facet for facet in FACETS if len(scores.values(facet)) > 1), line, line.default)

    def _state(self, call: Call) -> tuple[Scores, Selection]:
        scores = call.visitor.held.get("scores") or shipped()
        return scores, call.visitor.held.get("selection") or self._first(scores)

    def _load(self, call: Call) -> Changes:
        call.bar(0, "Opening")
        if call.picked.get("pick") in SPLITS and self._models.workspace:
            scores = self._score_workspace(call, self._models.workspace, call.picked["pick"])
        elif call.picked.get("pick") == "shipped":
            scores = shipped()
        else:
            scores = self._score_upload(call)
        call.visitor.held["scores"] = scores
        return self._show(call, scores, self._first(scores))

    def _score_workspace(self, call: Call, workspace: Workspace, split: str) -> Scores:
        from dbt_mass.workspace.as_dataset import labelled_cases, within_reach
        from dbt_mass.workspace.promotion import unseen

        models = self._models.compared()
        with tempfile.TemporaryDirectory(prefix="dbt-mass-") as masks:
            cases = unseen(labelled_cases(workspace, "mass", Path(masks), [split]), *models)
        if not cases:
            raise InputError(f"no {split} patient has a label yet")
        # The curves need only each label's boxes.
        boxed = [replace(case, mask=None) for case in within_reach(cases, gr.Warning) if case.mass_only]
        scores = score(SPLITS[split], boxed, models, self._models.regions(), call.progress)
        return scores.locked() if split == "test" else scores

    def _score_upload(self, call: Call) -> Scores:
        upload = call.upload()
        with upload.reading():
            if not (cases := [case for dataset in upload.datasets() for case in rows_to_score(dataset)]):
                raise InputError("this is not a data set: drop a folder with cases.csv, boxes.csv and the scans")
            for model in (models := self._models.compared()):
                refuse_seen(model, [case for case in cases if case.has_mass_labels])
            return score("Your data set", cases, models, self._models.regions(), call.progress, upload)

    def _filter(self, call: Call) -> Changes:
        scores, selection = self._state(call)
        wanted = {facet: call.values[control] for facet, control in self.filters.items()}
        line = next((line for line in scores.lines if _differs(line, wanted) == set()), None)
        if line is None:
            raise InputError("that data set is no longer on the server; send it again")
        threshold = selection.threshold if line == selection.chosen else line.default
        return self._show(call, scores, Selection(call.values[self.facet], line, threshold, selection.roc))

    def _pick(self, call: Call) -> Changes:
        (scores, selection), picked = self._state(call), call.picked
        if picked["pick"] == "close":
            call.visitor.held.pop(MissView.slot, None)
            return {self.miss: ""}
        if picked["pick"] == "roc":
            return self._show(call, scores, selection._replace(roc=picked["name"]))
        line = _compared(scores, selection)[int(picked["line"])]
        selection = selection._replace(chosen=line, threshold=float(picked.get("threshold", line.default)))
        is_applied = "threshold" in picked and not scores.is_locked and line.model == self._models.mass().card.version
        if is_applied:
            decide(call, Decision(line.model, line.voting, selection.threshold))
        return self._show(call, scores, selection, is_applied)

    def _open_miss(self, call: Call) -> Changes:
        scores, selection = call.held("scores"), call.held("selection")
        call.bar(0, "Opening")
        if (line := selection.chosen).model not in scores.outcomes:
            return {}  # It was meant for the last data set.
        case = scores.outcomes[line.model][int(call.picked["index"])].case
        with scores.upload.reading(case.image.name) if scores.upload else nullcontext():
            result = segment(case.scan(), model=scores.models[line.model], region_model=self._models.regions())
            call.hold(view := MissView(case, result.decided(line.voting, selection.threshold), scores.upload))
        return {self.miss: part("sheet", case.image.name, call.viewer(view))}

    def _show(self, call: Call, scores: Scores, selection: Selection, is_applied: bool = False) -> Changes:
        call.visitor.held["selection"] = selection
        filters = {
            control: gr.update(choices=scores.values(facet), value=getattr(selection.chosen, facet))
            for facet, control in self.filters.items()
        }
        return {**filters, self.facet: selection.facet, self.curves: self._drawn(scores, selection, is_applied)}

    def _drawn(self, scores: Scores, selection: Selection, is_applied: bool = False) -> str:
        return render(
            "curves",
            scores=scores,
            lines=_compared(scores, selection),
            misses=scores.misses(selection.chosen, selection.threshold),
            is_applied=is_applied,
            is_in_use=selection.chosen.model == self._models.mass().card.version,
            limits=LIMITS,
            rocs=ROCS,
            **selection._asdict(),
        )


def _differs(line: Line, wanted: dict[str, str]) -> set[str]:
    return {facet for facet, value in wanted.items() if getattr(line, facet) != value}


def _compared(scores: Scores, selection: Selection) -> list[Line]:
    wanted = {facet: getattr(selection.chosen, facet) for facet in FACETS}
    return [line for line in scores.lines if _differs(line, wanted) <= {selection.facet}]
