import os
import socket
import subprocess
import sys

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


@pytest.mark.parametrize(("batch", "size", "share"), [(12, 1, 12), (12, 2, 6), (12, 5, 3), (4, 4, 2), (1, 2, 1)])
def test_the_processes_share_a_batch(batch, size, share):
    assert Team(0, size).share_of(batch) == share
