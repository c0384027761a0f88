"""Open a scan to compare the two region networks, and drop a mask to score them."""

import gradio as gr

from dbt_mass.cohort.labels import read_region_mask
from dbt_mass_webui.markup import part, render
from dbt_mass_webui.opener import Choice, Opener
from dbt_mass_webui.regions_view import RegionsView
from dbt_mass_webui.tab import Call, Changes, Tab, notice, panel

NO_SCAN = "Drop a scan anywhere, or open one in Segment.\nTwo networks then separate breast, muscle and background."


class RegionsTab(Tab):
    def __init__(self, tab: gr.Tab) -> None:
        with gr.Row(elem_classes="desk"):
            with gr.Column(elem_classes="side wide"):
                self.opener = Opener(RegionsView.slot)
                self.figures = panel(name="regions-figures")
            with gr.Column(elem_classes="stage"):
                self.viewer = panel(part("viewer", "", NO_SCAN), "regions-viewer")
                self.notice = notice("regions")
        self.outputs = [self.opener.scans, self.notice, self.figures, self.viewer]
        self.opener.wire(self, self._open, self.viewer, self._empty)
        self.on(self.figures.select, self._compare, busy=self.viewer)
        self.on(tab.select, self._follow_segment, busy=self.viewer)

    def _open(self, call: Call, choice: Choice) -> Changes:
        call.visitor.held.pop("regions mask", None)
        call.hold(shown := choice.open(lambda scan: RegionsView(scan, choice.upload)))
        call.visitor.held["regions followed"] = getattr(call.visitor.held.get("segment"), "id", None)
        return self._show(call, shown)

    def _follow_segment(self, call: Call) -> Changes:
        """A scan opened in Segment since the last one here need not be uploaded again."""
        held = call.visitor.held
        if "segment" not in held or held["segment"].id == held.get("regions followed"):
            return {}
        return self.opener.offer(call, held["segment choice"]) | self._open(call, held["segment choice"])

    def _compare(self, call: Call) -> Changes:
        upload = call.upload()
        shown: RegionsView = call.held(RegionsView.slot)
        with upload.reading():
            path = upload.files[0] if len(upload.files) == 1 else upload.files[0].parent
            shown.compare_with(read_region_mask(path, shown.scan))
        call.visitor.held["regions mask"] = Choice([], upload)
        return self._show(call, shown)

    def _empty(self) -> Changes:
        return {self.viewer: part("viewer", "", NO_SCAN), self.figures: ""}

    def _show(self, call: Call, shown: RegionsView) -> Changes:
        return {self.viewer: call.viewer(shown), self.figures: render("regions", view=shown)}
