"""Times annotation through the real server, on the inputs of `benchmark.py`. Run it on an idle machine."""

import argparse
import io
import itertools
import multiprocessing
import random
import socket
import statistics
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from http.client import HTTPException
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from PIL import Image
from pydicom import dcmread

from benchmark import OURS, VOLUMES, in_own_process, make_inputs, process
from dbt_mass.cli.main import main as dbt_mass_command
from dbt_mass.cohort.dataset import read_dataset
from dbt_mass.cohort.phantom import Phantom
from dbt_mass.models.model import load_model
from dbt_mass.workspace.choosing import DEFAULT_STRATEGY
from dbt_mass.workspace.label_values import MassLabel
from dbt_mass.workspace.scoring import outdated, rescore
from dbt_mass.workspace.store import Workspace
from dbt_mass.workspace.training_plan import fine_tuning
from simulated_files import write_dataset
from slicer_stand_in import Slicer, serving

READING_SECONDS = 35  # A reader's time on a volume, in which the server prepares the next.
CASES, KILLS = 10_000, 50


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def median(work: Callable[[], object], repeats: int = 9) -> float:
    return statistics.median(timed(work)[0] for _ in range(repeats))


def clicks(inputs: Path, work: Path) -> None:
    started = time.perf_counter()
    with serving(work / "workspace", "--studies", inputs / "paper.tif") as served:
        slicer = Slicer(served.url, work / "slicer")
        print(f"serve, until it answers: {time.perf_counter() - started:.1f} s")
        slicer.next()
        time.sleep(3)
        points = [(mass.x, mass.y, mass.z) for mass in Phantom(7, VOLUMES["paper.tif"]).masses]
        for count in (1, 2):
            seconds = median(lambda: slicer.ask("mass_click", foreground=points[:count]))  # noqa: B023
            print(f"Clicks on {count} of the masses of paper.tif: {seconds:.2f} s")
        other = slicer.info["models"]["regions"]["config"]["region_model"][1]  # not the one that was prepared
        print(f"/infer on paper.tif, unprepared: {timed(lambda: slicer.ask('mass', region_model=other))[0]:.2f} s")


def volumes(inputs: Path, work: Path) -> None:
    header, studies = dcmread(inputs / "hologic.dcm"), work / "studies"
    studies.mkdir()
    for copy in range(3):
        header.RescaleSlope, header.RescaleIntercept = 1, copy  # Other pixels, or they would be one case.
        header.save_as(studies / f"{copy}.dcm")
    with serving(work / "workspace", "--studies", studies) as served:
        slicer = Slicer(served.url, work / "slicer")
        for which in ("at once after the start", "after reading one", "after reading two"):
            waits = {}
            waits["next"], sample = timed(lambda: slicer.client.next_sample(DEFAULT_STRATEGY, {}))
            waits["download"], file = timed(lambda: slicer.download(sample))  # noqa: B023
            slicer.id = sample["id"]
            waits["segment"], _ = timed(lambda: slicer.ask("mass"))
            slicer.load(file, sample["id"])
            slicer.infer("mass", threshold=0.05)
            path, info = slicer.label_file()
            time.sleep(READING_SECONDS)
            waits["submit"], _ = timed(lambda: slicer.client.save_label(slicer.id, str(path), "", {"label_info": info}))  # noqa: B023
            parts = ", ".join(f"{name} {seconds:.1f}" for name, seconds in waits.items())
            print(f"hologic.dcm, {which}: {sum(waits.values()):.1f} s of waiting ({parts})", flush=True)
            file.unlink()


def many_cases(_inputs: Path, work: Path) -> None:
    pixels, folder = Phantom(1, (1, 200, 150)).scan.slice(), work / "workspace"
    for number in range(CASES):
        (patient := work / "studies" / f"hospital{number % 4}" / str(number // 16)).mkdir(parents=True, exist_ok=True)
        pixels[0, :2] = divmod(number, 100)
        Image.fromarray(pixels).save(patient / f"{number}.png", compress_level=1)
    for which in ("import", "import again"):
        seconds, memory = process(*OURS, "import", work / "studies", "--workspace", folder)
        print(f"{which}, {CASES} small cases: {seconds:.1f} s, {memory:.0f} MB")
    workspace = Workspace(folder)
    first, *others = outdated(workspace)
    rescore(workspace, first)
    with workspace.database.transaction():
        for case_id in others[:1000]:
            workspace.labels.add(case_id, MassLabel(), "reader")
        # The scans are all but identical, so one's score stands for each.
        copies = "SELECT cases.id, model, (SELECT id FROM labels WHERE kind = 'mass' AND case_id = cases.id), score"
        workspace.database.run(f"INSERT OR IGNORE INTO scores {copies} FROM cases, scores")
    with serving(folder) as served:
        slicer = Slicer(served.url, work / "slicer")
        print(f"/info/: {median(slicer.client.info):.3f} s; /datastore/: {median(slicer.client.datastore):.3f} s")
        for name in slicer.info["strategies"]:
            print(f"Next sample by {name}: {median(lambda: slicer.client.next_sample(name, {})):.3f} s")  # noqa: B023
    for command in ("export", "backup"):
        seconds, memory = process(*OURS, command, "--workspace", folder, "--out", work / command)
        print(f"{command}: {seconds:.1f} s, {memory:.0f} MB")


def retraining(_inputs: Path, work: Path) -> None:
    studies = write_dataset(work / "studies", [{"seed": seed} for seed in range(30)])
    process(*OURS, "import", studies, "--workspace", work / "workspace")
    seconds, memory = process(*OURS, "train", work / "workspace")
    print(f"Retraining on 30 labelled scans: {seconds:.0f} s, {memory:.0f} MB")


def data_wait(_inputs: Path, work: Path) -> None:
    from dbt_mass.training.loop import Run
    from dbt_mass.training.train import train_on_split

    usual, waits, ends = Run._batches, [], []

    def timed(*arguments: Any) -> Iterator[Any]:
        asked = time.perf_counter()
        for batch in usual(*arguments):
            ends.append(time.perf_counter())
            waits.append(ends[-1] - asked)
            yield batch
            asked = time.perf_counter()

    cases, parent = read_dataset(write_dataset(work / "set", [{"seed": seed} for seed in range(8)])), load_model()
    with patch.object(Run, "_batches", timed):
        train_on_split(
            cases, [], fine_tuning(parent, 8, ["schedule.epochs=2"]), work / "model", parent, report=lambda _: None
        )
    print(f"Training waits for data {sum(waits[1:]) / (ends[-1] - ends[0]):.1%} of the time")


@contextmanager
def forked_server(workspace: Path, studies: Path) -> Iterator[tuple[str, Callable[[], None]]]:
    """`dbt-mass serve`, from a process that has done its imports already. It listens before it answers."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    forking = multiprocessing.get_context("forkserver")
    forking.set_forkserver_preload(["dbt_mass.label.routes", "dbt_mass_webui.page"])
    server = forking.Process(target=_serve, args=(f"--workspace={workspace}", f"--studies={studies}", f"--port={port}"))
    server.start()
    try:
        while server.is_alive():
            with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(0.05)
        yield f"http://127.0.0.1:{port}", server.kill
    finally:
        server.kill()
        server.join()


def _serve(*arguments: str) -> None:
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        dbt_mass_command(["serve", *arguments])


def kills(inputs: Path, work: Path) -> None:
    """The server is killed at a random moment while two readers submit without a pause."""
    acknowledged: dict[int, int] = {}
    sizes = itertools.count(1)

    def submit(slicer: Slicer) -> None:
        with suppress(OSError, HTTPException):
            while True:
                slicer.segments["mass"][:] = False
                slicer.segments["mass"].flat[: (size := next(sizes))] = True
                acknowledged[slicer.submit()["versions"][0]["version"]] = size

    for _ in range(KILLS):
        with forked_server(work / "workspace", inputs / "flat" / "0.jpg") as (url, kill):
            readers = [Slicer(url, work / name, name) for name in "ab"]
            for reader in readers:
                reader.next("open", segment=False, case="0.jpg")
            threads = [threading.Thread(target=submit, args=(reader,)) for reader in readers]
            for thread in threads:
                thread.start()
            time.sleep(random.uniform(0.2, 0.7))
            kill()
            for thread in threads:
                thread.join()
    workspace = Workspace(work / "workspace")
    scan, labels = workspace.cases.all()[0].scan(), workspace.labels
    whole = sum(np.count_nonzero(labels.content(n).values(scan).slice()) == size for n, size in acknowledged.items())
    print(f"{KILLS} kills and restarts: {whole} of {len(acknowledged)} acknowledged labels are whole")


PARTS = {part.__name__: part for part in (clicks, volumes, many_cases, retraining, data_wait, kills)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--inputs", type=Path, default=Path("runs/benchmark"), help="where the inputs are kept")
    parser.add_argument("--only", choices=PARTS, nargs="+", default=list(PARTS))
    options = parser.parse_args()
    in_own_process(make_inputs, options.inputs)
    for name in options.only:
        with tempfile.TemporaryDirectory() as work:
            in_own_process(PARTS[name], options.inputs.resolve(), Path(work))


if __name__ == "__main__":
    main()
