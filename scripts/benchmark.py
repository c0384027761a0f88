"""Times dbt-mass beside a stock MONAI pipeline, on simulated inputs. Run it with .venv's Python on an idle machine.

Whole processes are timed from start to exit, in turn, and the median is shown. Needs Linux or macOS.
"""

import argparse
import compileall
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

SCRIPTS = Path(__file__).resolve().parent
OURS = [sys.executable, "-m", "dbt_mass"]
VOLUMES = {"paper.tif": (60, 1200, 901), "hologic.dcm": (70, 2457, 1890), "ten-times.tif": (600, 1200, 901)}
MAMMOGRAMS = 100
RSS_UNIT = 1 if sys.platform == "darwin" else 1024


def make_volume(path: Path) -> None:
    """The one of `VOLUMES` that has this name, unless it is there already."""
    import tifffile
    from pydicom import uid

    from dbt_mass.cohort.phantom import Phantom
    from simulated_files import write_dicom

    if path.exists():
        return
    print(f"Simulating {path.name}", file=sys.stderr)
    path.parent.mkdir(parents=True, exist_ok=True)
    pixels = Phantom(7, VOLUMES[path.name]).scan.array()
    if path.suffix == ".dcm":
        write_dicom(path, pixels, uid.JPEG2000Lossless)
    else:
        tifffile.imwrite(path, pixels)


def make_inputs(folder: Path) -> None:
    import numpy as np
    from PIL import Image

    from dbt_mass.cohort.phantom import Phantom

    for name in VOLUMES:
        make_volume(folder / name)
    (folder / "flat").mkdir(exist_ok=True)
    for seed in range(MAMMOGRAMS):
        if not (file := folder / "flat" / f"{seed}.jpg").exists():
            pixels = Phantom(seed, (1, 800, 600), mlo=seed % 2 == 0).scan.slice()
            Image.fromarray((pixels // 2).clip(0, 255).astype(np.uint8)).save(file, quality=92)


def in_own_process(work: Callable[..., None], *arguments: object) -> None:
    """For work that takes memory: the peak of each later `process` would otherwise start from ours."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        pool.submit(work, *arguments).result()


def process(*command: str | Path) -> tuple[float, float]:
    """Seconds and peak megabytes."""
    with tempfile.TemporaryFile() as log:
        started = time.perf_counter()
        child = subprocess.Popen(command, stdout=log, stderr=log)
        _, status, usage = os.wait4(child.pid, 0)
        seconds, child.returncode = time.perf_counter() - started, status
        if status:
            log.seek(0)
            sys.exit(f"{command} failed:\n{log.read().decode(errors='replace')}")
    return seconds, usage.ru_maxrss * RSS_UNIT / 1e6


def in_turn(commands: list[list[str | Path]], repeats: int) -> list[tuple[float, float]]:
    rounds = [[process(*command) for command in commands] for _ in range(repeats)]
    return [
        (statistics.median(run[0] for run in runs), statistics.median(run[1] for run in runs))
        for runs in zip(*rounds, strict=True)
    ]


def whole_processes(inputs: Path, out: Path, repeats: int) -> None:
    for name, shape in VOLUMES.items():
        commands: list[list[str | Path]] = [[*OURS, "segment", inputs / name, "--out", out, "--redo"]]
        if name != "ten-times.tif":
            commands.append([sys.executable, SCRIPTS / "stock_monai.py", inputs / name, out / "stock.nii.gz"])
        (seconds, memory), *stock = in_turn(commands, repeats)
        size = (inputs / name).stat().st_size / 1e6
        line = f"{' x '.join(map(str, shape))} {name} ({size:.0f} MB): {seconds:.2f} s, {memory:.0f} MB"
        for theirs, their_memory in stock:
            line += f"; stock {theirs:.1f} s, {their_memory:.0f} MB"
            line += f"; {theirs / seconds:.1f} times faster, {memory / their_memory:.2f} of the memory"
        print(line, flush=True)
    (seconds, memory), (start, _) = in_turn(
        [[*OURS, "segment", inputs / "flat", "--out", out, "--redo"], [*OURS, "-h"]], repeats
    )
    print(f"{MAMMOGRAMS} mammograms of 800 px: {MAMMOGRAMS / seconds:.1f} a second, {memory:.0f} MB")
    print(f"dbt-mass --help: {start:.2f} s", flush=True)


def floors(inputs: Path) -> None:
    """What each volume must cost at the least, on all cores."""
    import dbt_mass
    from dbt_mass.models.inputs import Inputs
    from dbt_mass.models.model import load_model
    from dbt_mass.parallel import in_parallel
    from dbt_mass.preprocess.framing import DECODE_SIDE, frame

    def seconds(work: Callable[[Any], object], items: Sequence[object]) -> float:
        started = time.perf_counter()
        deque(in_parallel(work, items), maxlen=0)
        return time.perf_counter() - started

    model = load_model()
    for name, libraries in (("paper.tif", "tifffile"), ("hologic.dcm", "pydicom, imagecodecs")):
        ((imports, _),) = in_turn([[sys.executable, "-c", f"import numpy, cv2, onnxruntime, {libraries}"]], 3)
        scan = dbt_mass.read(inputs / name)
        image, step = (
            Inputs(frame(scan), model.card.recipe.preprocess)[0],
            max(int(model.card.recipe.search.step_mm), 1),
        )
        decoding = seconds(partial(scan.slice, long_side=DECODE_SIDE), range(scan.depth))
        network = seconds(model.logits, [image] * (scan.depth // step))
        parts = f"imports {imports:.2f}, decoding {decoding:.2f}, network {network:.2f}"
        print(f"Floor of {name}: {imports + decoding + network:.2f} s ({parts})", flush=True)


def other_work(inputs: Path, work: Path) -> None:
    """Other formats, sizes and commands, once each."""
    import numpy as np
    from PIL import Image
    from pydicom import dcmread, uid

    import dbt_mass
    from dbt_mass.cohort.phantom import Phantom
    from dbt_mass.formats.nifti_writer import write_nifti
    from simulated_files import write_dataset, write_series, write_zip

    volume = dbt_mass.read(inputs / "paper.tif")
    write_nifti(volume, work / "paper.nii.gz")
    write_series(work / "series", volume.array())
    write_zip(work / "series.zip", work / "series")
    Image.fromarray(Phantom(3, (1, 5355, 4915)).scan.slice().astype(np.uint16)).save(work / "26-megapixels.png")
    for name in ("paper.nii.gz", "series", "series.zip", "26-megapixels.png"):
        print(f"segment {name}: {process(*OURS, 'segment', work / name, '--out', work / 'out')[0]:.2f} s", flush=True)
    header = dcmread(inputs / "hologic.dcm")
    header.StudyInstanceUID = uid.generate_uid()
    header.save_as(work / "in-a-study.dcm")
    seconds, _ = process(*OURS, "segment", work / "in-a-study.dcm", "--dicom", "--out", work / "out")
    print(f"segment hologic.dcm --dicom: {seconds:.2f} s")
    for count, depth in ((20, 1), (200, 1), (5, 40)):
        dataset = write_dataset(work / f"set-{count}", [{"seed": seed} for seed in range(count)], depth)
        seconds, _ = process(*OURS, "evaluate", dataset, "--out", work / f"report-{count}")
        print(f"evaluate, {count} scans of {depth} x 400 x 300, with the report: {seconds:.1f} s", flush=True)


def loaded(inputs: Path) -> None:
    import dbt_mass
    from dbt_mass.choices import REGION_MODELS
    from dbt_mass.cohort.phantom import Phantom
    from dbt_mass.models.model import load_model
    from dbt_mass.preprocess.framing import frame
    from dbt_mass.segmentation.masses import predict
    from dbt_mass.segmentation.regions import find_regions

    def show(label: str, work: Callable[[], object], repeats: int) -> None:
        work()
        times = []
        for _ in range(repeats):
            started = time.perf_counter()
            work()
            times.append(time.perf_counter() - started)
        print(f"Loaded, {label}: {1000 * statistics.median(times):.0f} ms", flush=True)

    def regions(scan: dbt_mass.Scan, name: str) -> object:
        return find_regions(frame(scan), load_model(name, "regions")).labels.slice()

    full_size = dbt_mass.Scan.from_array(Phantom(3, (1, 3328, 2560)).scan.slice())
    for label, scan in (("800 px JPEG", dbt_mass.read(inputs / "flat" / "0.jpg")), ("3328 x 2560 array", full_size)):
        show(f"segment, {label}", partial(dbt_mass.segment, scan), 9)
        for name in REGION_MODELS:
            show(f"regions by {name}, {label}", partial(regions, scan, name), 9)
    for name in ("paper.tif", "hologic.dcm"):
        show(f"segment, {name}", partial(dbt_mass.segment, inputs / name), 3)
    framing = frame(dbt_mass.read(inputs / "paper.tif"))
    show("regions of paper.tif", lambda: find_regions(framing, load_model(task="regions")), 3)
    show("mass network on paper.tif", lambda: predict(framing, load_model()), 3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--inputs", type=Path, default=Path("runs/benchmark"), help="where the inputs are kept")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    in_own_process(make_inputs, options.inputs)
    compileall.compile_dir(SCRIPTS.parent / "apps", quiet=1)
    with tempfile.TemporaryDirectory() as out:
        whole_processes(options.inputs, Path(out), options.repeats)
        floors(options.inputs)
        loaded(options.inputs)
        other_work(options.inputs, Path(out))


if __name__ == "__main__":
    main()
