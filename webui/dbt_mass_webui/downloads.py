"""A result as files for the visitor. They are made when asked for, and are not kept."""

import json
import shutil
import tempfile
from pathlib import Path

import numpy as np

from dbt_mass.formats.overlay import draw_finding, encode, grey_picture, overlay
from dbt_mass.formats.results import FINDINGS_FILE, describe, write
from dbt_mass.imaging.finding import Finding
from dbt_mass.imaging.segmentation import Segmentation
from dbt_mass_webui.markup import render


def file(kind: str, result: Segmentation) -> tuple[str, bytes] | None:
    makers = {"masks": ("zip", _masks), "findings": ("json", _findings), "report": ("html", _report)}
    if kind not in makers:
        return None
    extension, make = makers[kind]
    return f"{result.scan.name[:100]}-{kind}.{extension}", make(result)


def _findings(result: Segmentation) -> bytes:
    """A clicked mass is marked as such, and has no score: the model did not find it."""
    content = describe(result)
    for finding in content["findings"]:
        if not finding["votes"]:
            finding.update(clicked=True, score=None, peak_probability=None)
    content["score"] = max((finding.score for finding in result.findings), default=0.0)
    return json.dumps(content).encode()


def _masks(result: Segmentation) -> bytes:
    with tempfile.TemporaryDirectory(prefix="dbt-mass-") as scratch:
        folder = Path(scratch, "result")
        write(result, folder)
        if not all(finding.votes for finding in result.findings):
            (folder / FINDINGS_FILE).write_bytes(_findings(result))
        return Path(shutil.make_archive(str(folder), "zip", folder)).read_bytes()


def _report(result: Segmentation) -> bytes:
    close_ups = [encode(_close_up(result, finding), ".jpg") for finding in result.accepted]
    return render("report", result=result, overview=encode(overlay(result), ".jpg"), close_ups=close_ups).encode()


def _close_up(result: Segmentation, finding: Finding) -> np.ndarray:
    """The mass without and with its outline."""
    plain = grey_picture(result.scan, finding.best_slice)
    outlined = plain.copy()
    draw_finding(outlined, finding, result.scan, finding.best_slice)
    box = finding.box.rescaled(result.scan.shape, plain.shape[:2])
    around = box.grown(max(box.width, box.height, 80) // 2, plain.shape[:2]).plane
    return np.hstack([np.pad(plain[around], ((0, 0), (0, 2), (0, 0)), constant_values=255), outlined[around]])
