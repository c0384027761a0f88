"""A real Dask scheduler and two worker processes, on loopback and without dashboards."""

import json
import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from distributed import LocalCluster
from PIL import Image

from dbt_mass.cohort import dask_jobs
from dbt_mass.cohort.spread import Cluster, spread
from dbt_mass.evaluation import bootstrap
from simulated_files import write_dataset

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
IMPATIENT = {"DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "4s"}  # for a result that died with its worker


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


class Dask:
    def __init__(self, folder):
        self.folder, self.processes, self.log = folder, [], folder / "log"

    @property
    def address(self):
        return json.loads((self.folder / "scheduler.json").read_text())["address"]

    def start(self, *arguments):
        with self.log.open("a") as log:
            command = [sys.executable, "-m", "dask", *arguments, "--scheduler-file", "scheduler.json", *LOOPBACK]
            self.processes.append(
                subprocess.Popen(command, cwd=self.folder, env=os.environ | IMPATIENT, stdout=log, stderr=log)
            )


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    cluster = Dask(tmp_path_factory.mktemp("dask"))
    try:
        cluster.start("scheduler", "--port", "0")
        for _ in range(2):  # They wait for the scheduler's file, so all three start at once.
            cluster.start("worker", "--nthreads", "1", "--no-nanny", "--local-directory", ".")
        until(lambda: cluster.log.read_text().count("Registered to") == 2)
        yield cluster
    finally:
        for process in cluster.processes:
            process.kill()
            process.wait()


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_killed_worker_changes_no_result(cli, dask, flat, tmp_path):
    (tmp_path / "Plantedname").mkdir()
    for n in range(16):
        Image.fromarray(flat.scan.slice()[n::2, ::2]).save(tmp_path / f"Plantedname/{n}.png")
    (tmp_path / "Plantedname/bad.png").write_text("not a picture")
    doomed, arguments = dask.processes[-1], ("segment", tmp_path / "Plantedname", "--out")
    with ThreadPoolExecutor() as pool:
        run = pool.submit(cli, *arguments, tmp_path / "dask", "--scheduler", dask.address)
        until(lambda: run.done() or len(list(tmp_path.glob("dask/[0-9]*"))) >= 3)
        doomed.kill()
        assert len(list(tmp_path.glob("dask/[0-9]*"))) < 16
    assert run.result().stderr == cli(*arguments, tmp_path / "local").stderr
    assert len(list((tmp_path / "dask").iterdir())) == 17
    assert contents(tmp_path / "dask") == contents(tmp_path / "local")
    assert "Remove worker" in dask.log.read_text()
    assert "Plantedname" not in dask.log.read_text()


def test_evaluate_gives_the_local_figures(cli, dask, tmp_path, monkeypatch):
    monkeypatch.setattr(bootstrap, "SAMPLES", 10)
    monkeypatch.chdir(tmp_path)  # The workers are elsewhere.
    write_dataset(tmp_path / "data", [{"seed": seed} for seed in range(2)])
    assert cli("evaluate", "data", "--out", "dask", "--scheduler", dask.address).exit_code == 0
    cli("evaluate", tmp_path / "data", "--out", "local")
    for name in ("metrics.json", "curves.csv", "scans.csv"):
        assert (tmp_path / "dask" / name).read_bytes() == (tmp_path / "local" / name).read_bytes()


def test_crossval_trains_on_a_worker(cli, tiny_recipe, tmp_path):
    """One in this process, which has torch loaded already."""
    data = write_dataset(tmp_path / "data", [{"seed": seed} for seed in range(4)])
    where = {"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    where["worker_dashboard_address"] = where["dashboard_address"]
    with LocalCluster(n_workers=1, threads_per_worker=2, processes=False, **where) as cluster:
        brief = ("--recipe", tiny_recipe, "--folds", 2, "--epochs", 1, "--set", "schedule.steps_per_epoch=1")
        options = (*brief, "--scheduler", cluster.scheduler_address)
        assert "Finished 2 of 2" in cli("crossval", data, "--out", tmp_path / "out", *options).stdout
    assert len(json.loads((tmp_path / "out/folds.json").read_text())) == 2


def test_a_fault_on_a_worker_is_raised_here_and_not_logged_there(dask):
    with pytest.raises(ValueError, match="Plantedname"):
        list(spread(int, ["Plantedname"], Cluster(dask.address)))
    assert "Plantedname" not in dask.log.read_text()


def test_a_worker_of_another_version_is_refused(cli, dask, volume_file, tmp_path, monkeypatch):
    monkeypatch.setattr(dask_jobs, "__version__", "0.0")
    assert (
        "a worker runs dbt-mass" in cli("segment", volume_file, "--out", tmp_path, "--scheduler", dask.address).stderr
    )


def test_a_scheduler_that_does_not_answer_is_named(cli, volume_file, tmp_path, monkeypatch):
    monkeypatch.setattr(dask_jobs, "CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        result = cli("segment", volume_file, "--out", tmp_path, "--scheduler", f"127.0.0.1:{deaf.getsockname()[1]}")
    assert "no Dask scheduler answers" in result.stderr
