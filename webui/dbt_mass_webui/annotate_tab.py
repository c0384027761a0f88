"""The workspace's tab, for those without Slicer. It stores and decides nothing itself: Slicer uses the same desk."""

import gradio as gr

from dbt_mass.workspace.desk import Desk
from dbt_mass_webui.add_tab import AddTab
from dbt_mass_webui.label_tab import LabelTab
from dbt_mass_webui.training_tab import TrainingTab


def lay_out(desk: Desk, outer: gr.Tab) -> None:
    with gr.Tabs(elem_id="workspace"):
        with gr.Tab("Label") as tab:
            LabelTab(desk, outer, tab)
        with gr.Tab("Add scans"):
            AddTab(desk.workspace)
        with gr.Tab("Train and models") as tab:
            TrainingTab(desk, tab)
