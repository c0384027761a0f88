import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil
import pytest
from torch.distributed import TCPStore

import dbt_mass
from dbt_mass.training.team import Team
from planted import IN_HEADERS, IN_PATHS, holding, planted_dataset

# Each process also prints the sum of the weights that it ends with.
PROGRAM = """
import os
from dbt_mass.cli.main import main
from dbt_mass.training.loop import Run

def fit(run, *arguments, fit=Run.fit):
    network = fit(run, *arguments)
    os.write(1, f"weights {sum(p.double().sum().item() for p in run.network.parameters())!r}\\n".encode())
    return network

Run.fit = fit
main()
"""


def torchrun(folder, *arguments):
    """Its own store would listen on every interface, so the processes are given one on loopback."""
    listener = socket.create_server(("127.0.0.1", 0))
    port = listener.getsockname()[1]
    _store = TCPStore("127.0.0.1", port, is_master=True, wait_for_workers=False, master_listen_fd=listener.detach())
    meeting = ["--rdzv-backend=c10d", "--rdzv-conf=store_type=file", f"--rdzv-endpoint={folder / 'meeting'}"]
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--local-addr=127.0.0.1", *meeting]
    store = ["env", "TORCHELASTIC_USE_AGENT_STORE=True", "MASTER_ADDR=127.0.0.1", f"MASTER_PORT={port}"]
    command = [*launcher, "--no-python", *store, sys.executable, "-c", PROGRAM, *map(str, arguments)]
    environment = os.environ | {"TORCH_DISABLE_SHARE_RDZV_TCP_STORE": "1"}
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)


@pytest.mark.skipif(sys.platform == "win32", reason="it needs env and a socket that a store can take over")
def test_two_processes_train_one_usable_model_that_names_nobody(tiny_recipe, flat, tmp_path):
    dataset = planted_dataset(tmp_path, ["train", "train", "validation"])
    run = torchrun(tmp_path, "train", dataset, "--recipe", tiny_recipe, "--out", tmp_path / "model")
    assert run.returncode == 0, run.stderr
    lines = run.stdout.splitlines()
    first, second = (line for line in lines if line.startswith("weights"))
    assert first == second
    assert (run.stdout.count("in 2 processes"), run.stdout.count("Epoch 2 of 2")) == (1, 1)
    assert sorted(path.name for path in (tmp_path / "model").iterdir()) == ["card.json", "recipe.toml", "weights.onnx"]
    assert dbt_mass.segment(flat.scan, model=tmp_path / "model").model.startswith("tiny")
    for name in (IN_HEADERS, IN_PATHS):
        assert name.lower() not in (run.stdout + run.stderr).lower()
        assert holding(name, tmp_path / "model") == set()


@contextmanager
def training(folder, *arguments, unbuffered=""):
    """`train --processes 2` with a temporary folder of its own, where the environment names another interface."""
    (folder / "tmp").mkdir(exist_ok=True)
    environment = os.environ | {"TMPDIR": str(folder / "tmp"), "GLOO_SOCKET_IFNAME": "absent0"}
    environment["PYTHONUNBUFFERED"] = unbuffered
    environment.pop("TORCHINDUCTOR_CACHE_DIR", None)  # Torch sets it in this process.
    command = [sys.executable, "-m", "dbt_mass", "train", "--processes=2", f"--out={folder / 'model'}", *arguments]
    with psutil.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as run:
        try:
            yield run
        finally:
            if run.poll() is None:
                run.kill()


def addresses(process):
    with suppress(psutil.NoSuchProcess):
        return {own.laddr.ip for each in (process, *process.children(recursive=True)) for own in each.net_connections()}
    return set()


def test_its_own_processes_keep_to_loopback_and_leave_nothing(tiny_recipe, flat, tmp_path):
    dataset, used = planted_dataset(tmp_path, ["train", "train", "validation"]), set()
    with training(tmp_path, dataset, "--recipe", tiny_recipe) as run:
        while run.poll() is None:
            used |= addresses(run)
            time.sleep(0.1)
        printed, errors = run.communicate()
    assert run.returncode == 0, errors
    assert used
    assert used <= {"127.0.0.1", "::1"}
    assert [printed.count(line) for line in ("in 2 processes", "Epoch 2 of 2", "Use it with")] == [1, 1, 1]
    assert dbt_mass.segment(flat.scan, model=tmp_path / "model").model.startswith("tiny")
    assert not list((tmp_path / "tmp").iterdir())


@pytest.mark.parametrize("victim", ["caller", "member"])
def test_no_process_outlives_a_killed_one(dataset, tiny_recipe, tmp_path, victim):
    with training(tmp_path, dataset, "--recipe", tiny_recipe, "--epochs=100000", unbuffered="1") as run:
        assert "in 2 processes" in run.stdout.readline()
        members = [child for child in run.children() if child.net_connections()]
        assert len(members) == 2
        (run if victim == "caller" else members[1]).kill()
        _, errors = run.communicate(timeout=120)  # The pipes close only when all have ended.
    assert run.returncode != 0
    if victim == "member":
        assert errors.splitlines()[-1].startswith("Error: a training process died")


def test_a_members_error_is_one_line(cli, dataset, tiny_recipe, tmp_path):
    with training(tmp_path, dataset, "--recipe", tiny_recipe, "--start-from=absent") as run:
        _, errors = run.communicate(timeout=600)
    assert (run.returncode, errors.count("\n"), "absent is neither" in errors) == (1, 1, True)
    assert "needs a DATASET" in cli("train", "--workspace", tmp_path, "--processes", 2).stderr


@pytest.mark.parametrize(("batch", "size", "share"), [(12, 1, 12), (12, 2, 6), (12, 5, 3), (4, 4, 2), (1, 2, 1)])
def test_the_processes_share_a_batch(batch, size, share):
    assert Team(0, size).share_of(batch) == share
