"""Upload a scan, and see and download its findings."""

import html
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gradio as gr
import numpy as np

from dbt_mass.cohort.phantom import Phantom
from dbt_mass.errors import InputError
from dbt_mass.formats.overlay import overlay
from dbt_mass.formats.reader import read
from dbt_mass.formats.results import describe, write
from dbt_mass.imaging.scan import Scan
from dbt_mass.imaging.segmentation import Segmentation
from dbt_mass.models.model import Model
from dbt_mass.segmentation.pipeline import segment

COLUMNS = ["#", "Score", "Accepted", "Slice", "Diameter"]
WELCOME = "Drop a DICOM, NIfTI, TIFF, PNG, JPEG or PGM file. It stays on this computer."
LEGEND = "Orange: accepted masses. Blue: skin. Purple: pectoral muscle."
EXAMPLE_SEED = 1


@dataclass(frozen=True)
class SegmentTab:
    model: Model
    region_model: Model
    files: Path

    def lay_out(self) -> None:
        result = gr.State(None)
        with gr.Row():
            with gr.Column(scale=2):
                # Not gr.Image, which saturates 16-bit files.
                upload = gr.File(label="Scan", height=140, elem_id="upload")
                example = gr.Button("Try a simulated volume")
                status = gr.Markdown(WELCOME, elem_id="status")
                table = gr.Dataframe(
                    headers=COLUMNS, interactive=False, max_height=260, visible=False, elem_id="findings"
                )
                download = gr.DownloadButton("Download masks and findings", visible=False)
            with gr.Column(scale=3):
                picture = gr.Image(
                    show_label=False,
                    interactive=False,
                    format="jpeg",
                    height="72vh",
                    buttons=["fullscreen"],
                    elem_id="overlay",
                )
                slider = gr.Slider(0, 1, step=1, label="Slice", visible=False, elem_id="slice")
        findings = gr.JSON(visible=False)
        shown = [findings, result, status, table, picture, slider, download]
        private: dict[str, Any] = {"api_visibility": "private"}
        # The old result goes first, so that it never stands beside another scan's name or error.
        for trigger, work, inputs, naming in (
            (upload.upload, self.segment_file, [upload], {"api_name": "segment"}),
            (example.click, self.segment_example, [], private),
        ):
            trigger(_nothing, None, shown, show_progress="hidden", **private).then(
                work, inputs, shown, show_progress_on=picture, concurrency_id="segment", **naming
            )
        example.click(lambda: None, None, upload, **private)
        upload.clear(_nothing, None, shown, **private)
        slider.change(
            _show_slice, [result, slider], picture, show_progress="hidden", trigger_mode="always_last", **private
        )
        table.select(_slice_of_row, None, slider, show_progress="hidden", **private)

    def segment_file(self, file: str | None, progress: gr.Progress = gr.Progress()) -> tuple[Any, ...]:  # noqa: B008
        if file is None:
            raise gr.Error("Choose a file first.", print_exception=False)
        return self._segment(lambda: read(file), Path(file).name, progress)

    def segment_example(self, progress: gr.Progress = gr.Progress()) -> tuple[Any, ...]:  # noqa: B008
        return self._segment(lambda: Phantom(EXAMPLE_SEED).scan, "the simulated volume", progress)

    def _segment(self, open_scan: Callable[[], Scan], name: str, progress: gr.Progress) -> tuple[Any, ...]:
        try:
            result = segment(
                open_scan(),
                model=self.model,
                region_model=self.region_model,
                progress=lambda done, total: progress((done, total), "Reading", unit="slices"),
            )
        except InputError as error:
            # Not printed: a file's name can identify a patient.
            raise gr.Error(html.escape(f"{name}: {error}"), duration=None, print_exception=False) from None
        scan = result.scan
        return (
            describe(result),
            result,
            _status(result),
            gr.update(value=_rows(result), visible=bool(result.findings)),
            overlay(result),
            gr.update(maximum=max(scan.depth - 1, 1), value=result.best_slice, visible=scan.is_volume),
            gr.update(value=self._archive(result), visible=True),
        )

    def _archive(self, result: Segmentation) -> str:
        folder = Path(tempfile.mkdtemp(dir=self.files))
        with tempfile.TemporaryDirectory(dir=folder) as unpacked:
            write(result, unpacked)
            return shutil.make_archive(str(folder / f"{result.scan.name[:100]}-dbt-mass"), "zip", unpacked)


def _nothing() -> tuple[Any, ...]:
    return None, None, WELCOME, gr.update(visible=False), None, gr.update(visible=False), gr.update(visible=False)


def _status(result: Segmentation) -> str:
    count, others = len(result.accepted), len(result.findings) - len(result.accepted)
    found = {0: "No mass", 1: "1 mass"}.get(count, f"{count} masses")
    weaker = f", and {others} weaker candidate{'s' * (others > 1)} under it" if others else ""
    return f"**{found}** at the threshold of {result.threshold:.3f}{weaker}. {LEGEND}"


def _rows(result: Segmentation) -> list[list[object]]:
    rows: list[list[object]] = []
    for number, finding in enumerate(result.findings, 1):
        size = finding.size
        diameter = f"{size.diameter_px:.0f} px" if size.diameter_mm is None else f"{size.diameter_mm:.1f} mm"
        rows.append([number, f"{finding.score:.3f}", "yes" if finding.accepted else "no", finding.best_slice, diameter])
    return rows


def _show_slice(result: Segmentation | None, z: float | None) -> np.ndarray | dict[str, Any]:
    if result is None or z is None:
        return gr.skip()
    return overlay(result, min(max(int(z), 0), result.scan.depth - 1))


def _slice_of_row(chosen: gr.SelectData) -> int:
    return int(chosen.row_value[COLUMNS.index("Slice")])
