"""Label, train, promote, infer with the new version and roll back, through the stock client."""

import time

import psutil
import pytest
from monailabel.client.client import MONAILabelClientException

import dbt_mass
from dbt_mass.workspace.store import Workspace
from slicer_stand_in import Slicer, serving


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_the_loop(cli, untrained, labelled_rows, tmp_path):
    folder, studies = tmp_path / "workspace", tmp_path / "studies"
    studies.mkdir()
    rows = [f"{case.image},{case.patient},{case.site},{case.split}" for case in labelled_rows]
    (studies / "cases.csv").write_text("\n".join(["image,patient,site,split", *rows]))
    with serving(folder, "--studies", studies, "--model", untrained) as served:
        slicer, workspace = Slicer(served.url, tmp_path / "slicer"), Workspace(folder)
        first = workspace.models.current("mass").version
        assert not slicer.client.train_status(check_if_running=True)
        with pytest.raises(MONAILabelClientException, match="too few labels: training needs 5 mass labels"):
            slicer.client.train_start("mass", slicer.options("trainers", "mass"))
        while sample := slicer.next():
            file = workspace.cases[sample["id"]].source.paths(folder)[0]
            slicer.segments["mass"] = dbt_mass.read(file.with_name(file.name.replace("image", "mask"))).array() > 0
            slicer.submit()
        assert slicer.client.info()["datastore"] == {"total": len(rows), "completed": len(rows)}

        slicer.client.train_start("mass", slicer.options("trainers", "mass") | {"epochs": "6"})
        assert slicer.client.train_stop()["status"] == "STOPPED"
        assert slicer.client.train_start("mass", {"epochs": 6})["details"]
        wait_until(lambda: slicer.client.info()["train_stats"]["mass"]["epoch"] > 1.5)
        assert slicer.infer("mass", start_from="model")["model"] == first
        (worker,) = psutil.Process(served.process.pid).children()
        served.process.kill()
        wait_until(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)

    with serving(folder, "--model", untrained) as served:
        slicer = Slicer(served.url, tmp_path / "slicer")
        wait_until(lambda: not slicer.client.train_status(check_if_running=True))
        status = slicer.client.train_status()
        assert (status["status"], status["promoted"]) == ("DONE", True), status
        assert not any("Epoch 1 " in line for line in status["details"])
        slicer.next("open")
        assert slicer.infer("mass", start_from="model")["model"] == status["version"] != first
        assert slicer.client.info()["train_stats"]["mass"]["best_metric"] > 0
        assert cli("models", "rollback", "--workspace", folder).exit_code == 0
        assert slicer.infer("mass", start_from="model")["model"] == first
