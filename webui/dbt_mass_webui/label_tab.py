"""Take a case, correct its outlines and submit them."""

import gradio as gr

from dbt_mass.errors import InputError
from dbt_mass.workspace.choosing import LOCKED, STRATEGIES
from dbt_mass.workspace.desk import Desk
from dbt_mass_webui.draft import ANSWERS, stroke_shape
from dbt_mass_webui.label_view import LabelView
from dbt_mass_webui.labelling import Labelling
from dbt_mass_webui.markup import part, render
from dbt_mass_webui.tab import Call, Changes, Tab, notice, panel

NO_CASE = "Take the next case, or search for one.\nIf the workspace is empty, start with Add scans."
QUEUES = {**STRATEGIES, LOCKED: "The study's locked test cases, which are read without a proposal."}
MOST_LISTED = 50


class LabelTab(Tab):
    def __init__(self, desk: Desk, *shown: gr.Tab) -> None:
        self._desk, self._workspace = desk, desk.workspace
        self._labelling = Labelling(desk)
        first = next(iter(QUEUES))
        with gr.Row(elem_classes="desk"):
            with gr.Column(elem_classes="side"):
                self.strategy = gr.Dropdown(
                    list(QUEUES),
                    value=first,
                    label="Choose by",
                    info=QUEUES[first],
                    filterable=False,
                    elem_id="strategy",
                )
                take = gr.Button("Next case", variant="primary", size="md")
                self.search = gr.Textbox(
                    label="Search", placeholder="Search the cases", max_lines=1, container=False, elem_id="search"
                )
                self.cases = panel(name="cases")
                panel(part("slicer_address"), "slicer")
            with gr.Column(elem_classes="stage"):
                self.viewer = panel(part("viewer", "", NO_CASE), "label-viewer")
                self.notice = notice("label")
            with gr.Column(elem_classes="side wide"):
                self.label = panel(render("label", view=None), "label")
        self.outputs = [self.strategy, self.notice, self.cases, self.viewer, self.label]
        self.on(self.strategy.input, self._explain, [self.strategy])
        self.on([self.search.change, *(tab.select for tab in shown)], self._list, [self.search])
        self.on(take.click, self._next, [self.strategy, self.search], busy=self.viewer, trigger_mode="once")
        self.on(self.cases.select, self._choose, [self.search], busy=self.viewer)
        self.on([self.label.select, self.viewer.select], self._edit, [self.search], trigger_mode="multiple")

    def _explain(self, call: Call) -> Changes:
        return {self.strategy: gr.update(info=QUEUES[call.values[self.strategy]])}

    def _list(self, call: Call) -> Changes:
        cases, labels = self._workspace.cases, self._workspace.labels
        unsent = [cases[case] for case in self._labelling.unsent.cases_of(call.reader)]
        matches = cases.search(call.values[self.search] or "", MOST_LISTED + 1)
        found = [*unsent, *(case for case in matches[:MOST_LISTED] if case not in unsent)]
        states = [
            "unsent" if case in unsent else "labelled" if labels.latest(case.id, "mass") else "" for case in found
        ]
        current = getattr(call.visitor.held.get(LabelView.slot), "stored", None)
        counts = {"total": cases.count(), "labelled": labels.labelled_cases(), "has_more": matches[MOST_LISTED:]}
        return {self.cases: render("cases", found=list(zip(found, states, strict=True)), current=current, **counts)}

    def _next(self, call: Call) -> Changes:
        call.bar(0, "Opening")
        if (pick := self._desk.next(call.reader, call.values[self.strategy])) is None:
            raise InputError("no case is left for this choice; any that you skipped will now come round again")
        return self._open(call, pick.case_id)

    def _choose(self, call: Call) -> Changes:
        call.bar(0, "Opening")
        return self._open(call, self._desk.open(call.reader, call.picked["case"]).id)

    def _open(self, call: Call, case_id: str) -> Changes:
        view, news = self._labelling.open(call.reader, case_id)
        call.hold(view)
        return self._show(call, view, news) | self._list(call)

    def _edit(self, call: Call) -> Changes:
        view: LabelView = call.held(LabelView.slot)
        # An event that was meant for the last case must not land on this one.
        if call.picked.get("view") != view.id:
            return {}
        with call.visitor.lock:
            try:
                before = view.draft
                self._change(call, view)
                if view.draft != before:
                    self._labelling.keep(call.reader, view)
                news = self._labelling.submit(call.reader, view) if call.picked["pick"] == "submit" else ""
            except InputError as error:  # The screen must still show just what Submit would store.
                return self._show(call, view, "") | self._list(call) | self.complaint(error)
            return self._show(call, view, news) | self._list(call)

    def _change(self, call: Call, view: LabelView) -> None:
        picked, draft = call.picked, view.draft
        match picked["pick"]:
            case "item" | "outline":
                view.chosen = draft.index_of(picked["key"])
                if picked["pick"] == "item":
                    view.look_at(view.slice_of(item := draft.items[view.chosen]), item.shape.box)
            case "answer" if picked["answer"] in ANSWERS:
                view.change(draft.answered(draft.index_of(picked["key"]), picked["answer"]))
            case "click":
                clicker = self._desk.case(view.stored.id).clicker()
                view.change(draft.clicked(lambda masses: clicker.apply(masses, *call.clicks())))
            case "paint" | "erase":
                stroke = stroke_shape(picked["points"], picked["radius"], picked["z"], view.scan)
                brush = draft.painted if picked["pick"] == "paint" else draft.erased
                view.change(brush(stroke) if stroke else draft)
            case "undo":
                view.undo()
            case "version":
                self._labelling.compare(view, int(picked["key"]))
            case "restore" if view.earlier:
                view.change(view.earlier.draft)
                view.compare_with(None)

    def _show(self, call: Call, view: LabelView, news: str) -> Changes:
        label = render("label", view=view, versions=self._labelling.versions(view), news=news)
        return {self.viewer: call.viewer(view), self.label: label}
