"""Puts the page together."""

from pathlib import Path
from typing import Any

import gradio as gr

from dbt_mass.models.model import Model
from dbt_mass_webui.segment_tab import SegmentTab

HOUR = 3600
STYLE: dict[str, Any] = {
    # Gradio's default fonts come from the internet.
    "theme": gr.themes.Default(font=["system-ui", "sans-serif"], font_mono=["ui-monospace", "monospace"]),
    "css": "#overlay img { background: black }",
    "footer_links": [],
}


def build_page(model: Model, region_model: Model, files: Path) -> gr.Blocks:
    """`files` is a private folder for what visitors download."""
    with gr.Blocks(title="dbt-mass", analytics_enabled=False, delete_cache=(HOUR, 12 * HOUR)) as page:
        gr.Markdown(
            "## dbt-mass\nFinds and outlines masses in tomosynthesis and mammograms. For research, not diagnosis."
        )
        SegmentTab(model, region_model, files).lay_out()
    return page
