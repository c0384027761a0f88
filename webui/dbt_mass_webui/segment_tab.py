"""Open a scan, read its findings, and download them."""

from typing import NamedTuple

import gradio as gr

from dbt_mass.choices import VOTING_SCHEMES
from dbt_mass.errors import InputError
from dbt_mass.segmentation.pipeline import analyse
from dbt_mass_webui.findings_view import FindingsView
from dbt_mass_webui.markup import part, render
from dbt_mass_webui.models import Models
from dbt_mass_webui.opener import Choice, Opener
from dbt_mass_webui.steps import steps
from dbt_mass_webui.tab import Call, Changes, Tab, notice, panel

SLOT = FindingsView.slot
NO_SCAN = "Drop a scan anywhere, or try a simulated one on the left.\nIt opens on the slice of its best finding."


class Decision(NamedTuple):
    """A visitor's scheme and threshold. They carry over to the next scan, but not to another model."""

    model: str
    voting: str
    threshold: float | None = None


def decide(call: Call, decision: Decision) -> None:
    call.visitor.held["decision"] = decision


class SegmentTab(Tab):
    def __init__(self, tab: gr.Tab, models: Models) -> None:
        self._models = models
        card = models.mass().card
        models.regions()  # Loaded now, so that the first scan need not wait for it.
        with gr.Row(elem_classes="desk"):
            with gr.Column(elem_classes="side"):
                self.opener = Opener(SLOT)
                self.voting = gr.Radio(list(VOTING_SCHEMES), value=card.voting, label="Voting scheme", elem_id="voting")
                self.threshold = gr.Slider(
                    0, 1, round(card.thresholds[card.voting], 3), step=0.001, label="Threshold", buttons=[],
                    info="Lower finds more.", elem_id="threshold",
                )  # fmt: skip
                reset = gr.Button("Use the model's own settings", size="sm")
            with gr.Column(elem_classes="stage"):
                self.viewer = panel(part("viewer", "", NO_SCAN), "segment-viewer")
                self.notice = notice("segment")
            with gr.Column(elem_classes="side wide"):
                self.findings = panel(render("findings", view=None), "findings")
        self.steps = panel(name="steps")
        self.outputs = [
            self.opener.scans, self.notice, self.voting, self.threshold, self.viewer, self.findings, self.steps
        ]  # fmt: skip
        self.opener.wire(self, self._open, self.viewer, self._empty)
        self.on(self.voting.input, self._vote, [self.voting])
        self.on([self.threshold.input, self.threshold.release], self._cut, [self.threshold])
        self.on(reset.click, self._reset)
        self.on(tab.select, self._settle)  # Evaluate may have set the threshold.
        self.on([self.findings.select, self.viewer.select, self.steps.select], self._pick, trigger_mode="multiple")

    def _open(self, call: Call, choice: Choice) -> Changes:
        models, progress = (self._models.mass(), self._models.regions()), call.progress("Reading", "slices")
        view = choice.open(lambda scan: FindingsView(*analyse(scan, *models, progress), choice.upload))
        call.hold(view)
        decision, threshold = self._decision(call)
        view.result = view.result.decided(decision.voting, threshold)
        view.choose(next(iter(view.numbered()), ""), move=False)
        view.look_at(view.result.best_slice)
        return self._settle(call)

    def _empty(self) -> Changes:
        return {self.viewer: part("viewer", "", NO_SCAN), self.findings: render("findings", view=None)}

    def _decision(self, call: Call) -> tuple[Decision, float]:
        """The visitor's, if it was made for the model in use, and the threshold that it comes to."""
        card, view = self._models.mass().card, call.visitor.held.get(SLOT)
        version = view.result.model if view else card.version
        thresholds = view.result.default_thresholds if view else card.thresholds
        decision = call.visitor.held.get("decision")
        if decision is None or decision.model != version:
            decision = Decision(version, card.voting)
        return decision, thresholds[decision.voting] if decision.threshold is None else decision.threshold

    def _apply(self, call: Call) -> Changes:
        if (view := call.visitor.held.get(SLOT)) is None:
            return {}
        decision, threshold = self._decision(call)
        view.result = view.result.decided(decision.voting, threshold)
        return self._show(call, view)

    def _settle(self, call: Call) -> Changes:
        decision, threshold = self._decision(call)
        return self._apply(call) | {self.voting: decision.voting, self.threshold: round(threshold, 3)}

    def _vote(self, call: Call) -> Changes:
        decide(call, Decision(self._decision(call)[0].model, call.values[self.voting]))
        return self._apply(call) | {self.threshold: round(self._decision(call)[1], 3)}

    def _cut(self, call: Call) -> Changes:
        if (threshold := call.values[self.threshold]) is None:  # while a number is being typed
            return {}
        if not 0 <= threshold <= 1:
            raise InputError("the threshold must be from 0 to 1")
        decide(call, self._decision(call)[0]._replace(threshold=threshold))
        return self._apply(call)

    def _reset(self, call: Call) -> Changes:
        call.visitor.held.pop("decision", None)
        return self._settle(call)

    def _pick(self, call: Call) -> Changes:
        action = call.picked.get("pick")
        if action == "close":
            return {self.steps: ""}
        view: FindingsView = call.held(SLOT)
        if call.picked.get("view", view.id) != view.id:  # It was meant for the last scan.
            return {}
        if action == "steps":
            z = int(call.picked["z"])
            return {self.steps: render("steps", steps=steps(view.heat.inputs, z), z=z, scan=view.scan)}
        with call.visitor.lock:
            if action in ("finding", "outline"):
                view.choose(call.picked["key"], move=action == "finding")
            elif action == "undo":
                view.undo()
            elif action == "click" and not view.click(*call.clicks()):
                raise InputError("that click changed no outline; try nearer the middle of the mass")
            return self._show(call, view)

    def _show(self, call: Call, view: FindingsView) -> Changes:
        findings = render("findings", view=view, address=call.address(view))
        return {self.viewer: call.viewer(view), self.findings: findings}
