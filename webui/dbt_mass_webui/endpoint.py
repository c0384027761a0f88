"""`/segment`, for programs."""

import html
from typing import Any

import gradio as gr

from dbt_mass.choices import VOTING_SCHEMES
from dbt_mass.errors import InputError
from dbt_mass.formats.results import describe
from dbt_mass.segmentation.pipeline import segment
from dbt_mass_webui import uploads
from dbt_mass_webui.markup import counted
from dbt_mass_webui.models import Models
from dbt_mass_webui.tab import LONG_WORK


def add_endpoint(models: Models) -> None:
    def segment_file(
        file: str | None, voting: str | None = None, threshold: float | None = None
    ) -> tuple[dict[str, Any], str]:
        """Finds the masses in one scan. Gives the content of findings.json, and a line that sums it up."""
        try:
            upload = uploads.claim(file)
            try:
                with upload.reading(upload.files[0].name):
                    chosen: dict[str, Any] = {"model": models.mass(), "region_model": models.regions()}
                    result = segment(upload.files[0], voting=voting, threshold=threshold, **chosen)
            finally:
                upload.delete()
        except InputError as error:
            # Not printed: a file's name can identify a patient.
            raise gr.Error(html.escape(str(error), quote=False), print_exception=False) from None
        return describe(result), f"{counted(len(result.accepted), 'mass')} at the threshold of {result.threshold:.3f}"

    with gr.Column(visible=False):
        # Not gr.Image, which saturates 16-bit files.
        inputs = [gr.File(), gr.Radio(list(VOTING_SCHEMES)), gr.Number(None)]
        gr.Button().click(segment_file, inputs, [gr.JSON(), gr.Textbox()], api_name="segment", **LONG_WORK)
