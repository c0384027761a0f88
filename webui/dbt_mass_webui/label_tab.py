"""Take a case, correct its outlines and submit them."""

from dataclasses import dataclass

import gradio as gr

from dbt_mass.errors import InputError
from dbt_mass.workspace.choosing import LOCKED, STRATEGIES
from dbt_mass.workspace.desk import Desk, Outline
from dbt_mass.workspace.label_values import MassLabel
from dbt_mass.workspace.labels import Version
from dbt_mass_webui.draft import ANSWERS, Draft, stroke_shape
from dbt_mass_webui.label_view import Earlier, LabelView
from dbt_mass_webui.markup import part, render
from dbt_mass_webui.tab import Call, Changes, Tab, notice, panel

NO_CASE = "Take the next case, or search for one.\nIf the workspace is empty, start with Add scans."
QUEUES = {**STRATEGIES, LOCKED: "The study's locked test cases, which are read without a proposal."}


@dataclass(frozen=True)
class Unsent:
    """A changed draft, and the version that it started from."""

    draft: Draft
    version: Version | None


class LabelTab(Tab):
    def __init__(self, desk: Desk, *shown: gr.Tab) -> None:
        self._desk, self._workspace = desk, desk.workspace
        # By reader and case, and not with the visitor, so that moving on or closing the page loses no work.
        self._unsent: dict[tuple[str, str], Unsent] = {}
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
        unsent = [cases[case] for reader, case in list(self._unsent) if reader == call.reader]
        found = [*unsent, *(case for case in cases.search(call.values[self.search] or "") if case not in unsent)]
        states = [
            "unsent" if case in unsent else "labelled" if labels.latest(case.id, "mass") else "" for case in found
        ]
        current = getattr(call.visitor.held.get(LabelView.slot), "stored", None)
        counts = {"total": cases.count(), "labelled": labels.labelled_cases()}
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
        view, news = LabelView(self._desk.case(case_id), self._desk.masses(call.reader, case_id)), ""
        if (unsent := self._unsent.get((call.reader, case_id))) and unsent.version == view.start.version:
            view.change(unsent.draft)
            news = "Your unsent changes are back."
        elif unsent:
            view.history.insert(0, unsent.draft)
            news = "A newer version was submitted meanwhile, and is shown. Undo brings back your unsent changes."
        call.hold(view)
        return self._show(call, view, news) | self._list(call)

    def _edit(self, call: Call) -> Changes:
        view: LabelView = call.held(LabelView.slot)
        # An event that was meant for the last case must not land on this one.
        if call.picked.get("view") != view.id:
            return {}
        with call.visitor.lock:
            self._change(call, view)
            news = self._submit(call, view) if call.picked["pick"] == "submit" else ""
            key, is_looking = (call.reader, view.stored.id), call.picked["pick"] in ("item", "outline", "version")
            if view.is_changed:
                self._unsent[key] = Unsent(view.draft, view.start.version)
            elif not is_looking:
                self._unsent.pop(key, None)
            return self._show(call, view, news) | self._list(call)

    def _change(self, call: Call, view: LabelView) -> None:
        picked, draft = call.picked, view.draft
        match picked["pick"]:
            case "item" | "outline":
                view.chosen = int(picked["key"])
                if picked["pick"] == "item":
                    view.look_at(view.slice_of(item := draft.items[view.chosen]), item.shape.box)
            case "answer" if picked["answer"] in ANSWERS:
                view.change(draft.answered(int(picked["key"]), picked["answer"]))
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
                self._compare(view, int(picked["key"]))
            case "restore" if view.earlier:
                view.change(view.earlier.draft)
                view.compare_with(None)

    def _compare(self, view: LabelView, version: int) -> None:
        is_new = view.earlier is None or view.earlier.version != version
        if is_new and version in (other.id for other in self._versions(view)):
            label = self._workspace.labels.content(version)
            assert isinstance(label, MassLabel)
            view.compare_with(Earlier(version, Draft.of_label(label, view.scan)))
        else:
            view.compare_with(None)

    def _submit(self, call: Call, view: LabelView) -> str:
        if view.start.version and not view.is_changed and view.start.version.author == call.reader:
            return "Saved."  # a double click
        (version,) = self._desk.save(call.reader, view.stored.id, [label := view.label()])
        view.begin(Outline(label, version, result=view.start.result), view.draft)
        return (
            "Saved, and flagged for review: someone else submitted this case meanwhile." if version.stale else "Saved."
        )

    def _versions(self, view: LabelView) -> list[Version]:
        return [version for version in self._workspace.labels.history(view.stored.id) if version.kind == "mass"]

    def _show(self, call: Call, view: LabelView, news: str) -> Changes:
        label = render("label", view=view, versions=self._versions(view), reader=call.reader, news=news)
        return {self.viewer: call.viewer(view), self.label: label}
