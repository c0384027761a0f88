"""Measures the reader. `forms FILE`: how findings differ between a scan's forms. `refusals`: time, memory (Linux)."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import astuple
from pathlib import Path

import numpy as np

import dbt_mass
import simulated_forms
from dbt_mass.imaging.segmentation import Segmentation
from simulated_damage import FILES

MEMORY_CAP = 2 * 10**9


def differences(pixels: np.ndarray, forms: dict[str, simulated_forms.Form], folder: Path) -> Iterator[tuple]:
    """For each form: its name, and the most that a box and a score differ from the array's own.

    The accepted findings are compared or, if there are none, the best candidate.
    """

    def table(result: Segmentation) -> np.ndarray:
        best = result.accepted or result.findings[:1]
        return np.array([(*astuple(finding.box), finding.score) for finding in best]).reshape(-1, 7)

    if not len(expected := table(dbt_mass.segment(pixels))):
        raise ValueError("the scan has no finding to compare")
    for name, form in forms.items():
        found = table(dbt_mass.segment(form(folder / name, pixels)))
        apart = np.abs(found - expected) if found.shape == expected.shape else np.full_like(expected, np.inf)
        yield name, apart[:, :-1].max(), apart[:, -1].max()


def report_forms(path: Path, folder: Path) -> None:
    scan = dbt_mass.read(path).array().astype(np.float32)
    pixels = np.rint(255 * (scan - scan.min()) / np.ptp(scan)).astype(np.uint8)
    forms = simulated_forms.VOLUMES | simulated_forms.LOSSY_VOLUMES
    if len(pixels) == 1:
        pixels, forms = pixels[0], simulated_forms.FLAT | simulated_forms.LOSSY_FLAT
    for name, box, score in differences(pixels, forms, folder):
        print(f"{name:22} box {box:3.0f} px, score {score:.4f}")


def report_refusals(folder: Path) -> None:
    """Each file goes through the whole command, in a process of its own."""
    import resource  # Windows has none.

    for name, (write, cause) in FILES.items():
        write(folder / name)
        start = time.perf_counter()
        with subprocess.Popen(
            [sys.executable, "-m", "dbt_mass", "segment", folder / name, "--out", folder / "out"],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP)),
        ) as process:
            assert process.stderr
            said, (_, status, used) = process.stderr.read(), os.wait4(process.pid, 0)
        right = os.waitstatus_to_exitcode(status) == 1 and re.fullmatch(f".*{name}.*: .*{cause}.*\n", said)
        times = f"{time.perf_counter() - start:.2f} s ({used.ru_utime + used.ru_stime:.2f} s of CPU)"
        print(f"{name:20} {times}, {used.ru_maxrss // 1024} MB, {'refused' if right else f'WRONG: {said}'}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=("forms", "refusals"))
    parser.add_argument("file", nargs="?", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if options.what == "forms":
            report_forms(options.file or parser.error("forms needs a file"), Path(scratch))
        else:
            report_refusals(Path(scratch))
