"""Add scans to the workspace."""

from os.path import commonpath
from pathlib import Path

import gradio as gr

from dbt_mass.workspace.arrivals import hospital_name
from dbt_mass.workspace.store import Workspace
from dbt_mass.workspace.uploads import add_uploads
from dbt_mass_webui.markup import part, render
from dbt_mass_webui.tab import Call, Changes, Tab, notice, panel


class AddTab(Tab):
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        with gr.Row(elem_classes="desk"):
            with gr.Column(elem_classes="side wide"):
                self.hospital = gr.Textbox(label="Hospital", max_lines=1, elem_id="hospital")
                self.patient = gr.Textbox(label="Patient", max_lines=1, info="Not needed for DICOM.")
                self.stack = gr.Checkbox(label="Images are slices of one volume")
                drop = panel(part("drop_scans"), "add-upload")
                self.notice = notice("add")
            with gr.Column(elem_classes="stage"):
                self.added = panel(render("added", imported=None), "added")
        self.outputs = [self.notice, self.added, self.patient]
        inputs = [self.hospital, self.patient, self.stack]
        self.on(drop.select, self._add, inputs, busy=self.added, trigger_mode="multiple")  # None may be skipped.

    def _add(self, call: Call) -> Changes:
        upload, values = call.upload(), call.values
        call.bar(0, "Copying into the workspace")
        with upload.reading():
            upload.datasets()
            names = hospital_name(values[self.hospital] or ""), values[self.patient] or ""
            root = Path(commonpath([file.parent for file in upload.files]))
            imported = add_uploads(self._workspace, upload.files, *names, stack=values[self.stack], root=root)
        unknown = sum(not self._workspace.cases[case].patient for case in imported.case_ids)
        # The next scans are seldom the same patient's.
        return {self.added: render("added", imported=imported, unknown=unknown), self.patient: ""}
