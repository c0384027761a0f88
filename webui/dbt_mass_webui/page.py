"""Puts the page together."""

import os
import sys
from typing import TYPE_CHECKING, Any

import gradio as gr

from dbt_mass_webui.endpoint import add_endpoint
from dbt_mass_webui.evaluate_tab import EvaluateTab
from dbt_mass_webui.markup import part
from dbt_mass_webui.models import Models
from dbt_mass_webui.regions_tab import RegionsTab
from dbt_mass_webui.routes import APP_SETTINGS, STATIC, presence_of
from dbt_mass_webui.segment_tab import SegmentTab
from dbt_mass_webui.tab import AT_ONCE, panel
from dbt_mass_webui.visitors import MOST_VISITORS

if TYPE_CHECKING:
    from dbt_mass.workspace.desk import Desk

MOST_WAITING = 64
STYLES = "".join((STATIC / name).read_text(encoding="utf-8") for name in ("common.css", "page.css"))
# For `gradio.mount_gradio_app`. Uploads go under GRADIO_TEMP_DIR, which the caller sets and deletes.
MOUNT_OPTIONS: dict[str, Any] = {
    # Gradio's default fonts come from the internet.
    "theme": gr.themes.Default(
        primary_hue="blue",
        neutral_hue="slate",
        spacing_size="sm",
        font=["system-ui", "sans-serif"],
        font_mono=["ui-monospace", "monospace"],
    ),
    # Not as `css`, which Gradio rewrites: it drops some rules and breaks others.
    "head": f'<style>{STYLES}</style><script type="module" src="page/static/elements.js"></script>',
    "app_kwargs": APP_SETTINGS,
    "max_file_size": "4gb",  # for all the files of one upload
    "footer_links": [],
    "ssr_mode": False,
    "run_history": False,
    "enable_monitoring": False,
    "mcp_server": False,
    "show_error": False,  # An unforeseen error could name a path on the server.
}


def build_page(workspace: Desk | None = None) -> gr.Blocks:
    """With the desk of a workspace there is a fourth tab, and its current models take the shipped ones' place."""
    models = Models(workspace.workspace if workspace else None)
    with gr.Blocks(title="dbt-mass", analytics_enabled=False, fill_width=True) as page:
        panel(part("masthead"), "masthead")
        with gr.Tabs(elem_id="tabs"):
            with gr.Tab("Segment") as tab:
                SegmentTab(tab, models)
            with gr.Tab("Regions") as tab:
                RegionsTab(tab)
            with gr.Tab("Evaluate"):
                EvaluateTab(models)
            if workspace:
                from dbt_mass_webui import annotate_tab  # The demo loads none of it.

                with gr.Tab("Annotate and retrain") as tab:
                    annotate_tab.lay_out(workspace, tab)
        add_endpoint(models)
        page.load(_presence, None, panel(name="presence"), **AT_ONCE, api_visibility="private")
    return _queued(page)


def _queued(page: gr.Blocks) -> gr.Blocks:
    """Without Gradio's costly habits."""
    page.state_session_capacity = 4 * MOST_VISITORS  # It keeps a copy of the layout for each, 10,000 by default.
    # It would tabulate all past events with pandas after each one, just as the browser asks for its pixels.
    os.environ["GRADIO_ANALYTICS_CACHE_FREQUENCY"] = str(sys.maxsize)
    # It would poll each millisecond, which takes five times the CPU while idle. There is no public setting for that.
    queue = page.queue(max_size=MOST_WAITING)._queue
    queue.sleep_when_free, queue.progress_update_sleep_when_free = 0.02, 0.1
    return page


def _presence(request: gr.Request) -> str:
    return part("presence", presence_of(request.session_hash or ""))
