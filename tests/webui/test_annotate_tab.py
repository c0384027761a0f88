"""Through the real workspace, under an annotator's key."""

import socket
import threading

import gradio
import numpy as np
import pytest
import uvicorn
from fastapi import FastAPI
from PIL import Image
from playwright.sync_api import expect

import dbt_mass
from dbt_mass.cohort.phantom import Phantom
from dbt_mass.imaging.finding import drawn
from dbt_mass.server.guard import KeyGuard
from dbt_mass.workspace.desk import Desk
from dbt_mass.workspace.importing import import_path
from dbt_mass.workspace.store import Workspace
from dbt_mass_webui.page import MOUNT_OPTIONS, build_page
from page_driver import canvas, upload

VIEWER = "#label-viewer"


@pytest.fixture(scope="module")
def workspace(tmp_path_factory, dataset):
    workspace = Workspace(tmp_path_factory.mktemp("workspace"), create=True)
    import_path(workspace, dataset)
    return workspace


@pytest.fixture(scope="module")
def address(browser, workspace, tmp_path_factory):
    """In a thread, since `dbt-mass serve` would first import MONAI, of which the page needs nothing."""
    with pytest.MonkeyPatch.context() as patch, socket.create_server(("127.0.0.1", 0)) as listener:
        patch.setenv("GRADIO_TEMP_DIR", str(tmp_path_factory.mktemp("uploads")))
        desk = Desk(workspace)
        app = gradio.mount_gradio_app(FastAPI(), build_page(desk), "/", **MOUNT_OPTIONS)
        config = uvicorn.Config(KeyGuard(app, {"key": "Ada"}), log_config=None, timeout_graceful_shutdown=1)
        server = uvicorn.Server(config)
        (thread := threading.Thread(target=server.run, args=([listener],))).start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/key"
        server.should_exit = True
        thread.join()
        desk.jobs.interrupt()


@pytest.fixture
def page(open_page, address):
    page = open_page(address)
    page.get_by_role("tab", name="Annotate and retrain").click()
    return page


def test_a_scan_is_added_corrected_and_submitted_on_its_own_grid(page, address, workspace, tmp_path, on_screen):
    phantom = Phantom(4, (1, 2000, 1500))
    Image.fromarray(phantom.scan.slice() * 60).save(file := tmp_path / "large.png")
    expect(page.get_by_label("Address for 3D Slicer")).to_have_value(address)
    page.get_by_role("tab", name="Add scans").click()
    with page.expect_request("**/upload"):
        held = []
        page.route("**/upload", lambda route: held.append(route), times=1)
        upload(page, "#add-upload", file)
    expect(page.locator("[inert] #hospital")).to_have_count(1)
    upload(page, "#add-upload", file)
    expect(page.locator("#add-upload .error")).to_contain_text("during another upload")
    held[0].continue_()
    expect(page.locator("#added")).to_contain_text("1 new case")
    page.get_by_role("tab", name="Label").click()
    page.get_by_role("button", name="Next case").click()
    screen, label, submit = canvas(page, VIEWER), page.locator("#label"), page.locator("#label .main")
    expect(label).to_contain_text("large.png")
    (case,) = workspace.cases.search("large")

    def submitted():
        submit.dblclick()
        expect(label).to_contain_text("Saved.")
        version = workspace.labels.latest(case.id, "mass")
        assert (version.author, version.stale) == ("Ada", False)
        return workspace.labels.content(version.id).values(phantom.scan).slice()

    def use(tool, x, y):
        page.locator(VIEWER).get_by_role("button", name=tool).click()
        screen.click(position=on_screen(screen, phantom.scan.shape, x, y))
        expect(label).to_contain_text("Changed")

    result = dbt_mass.segment(file)
    first, second = result.findings[:2]
    for index, finding in enumerate(result.findings):
        if finding.accepted or index == 0:
            answer = label.locator(".item").nth(index).get_by_role("button", name="No" if index else "Mass")
            answer.click()
            expect(answer).to_have_attribute("aria-pressed", "true")
    expect(submit).to_have_text("Submit 1 mass")
    expected = drawn([first.shape], phantom.scan).slice()
    assert np.array_equal(submitted(), expected)

    rows, columns = np.indices(expected.shape)
    for tool, (x, y), value in (("Paint", (200, 1500), 1), ("Erase", first.box.centre, 0)):
        use(tool, x, y)
        found, away = submitted(), np.hypot(columns - x, rows - y)
        assert (found[away < 20] == value).all()
        assert np.array_equal(found[away > 45], expected[away > 45])
        expected = found

    use("Outline", *second.box.centre)
    masses = page.locator(VIEWER).get_by_role("button", name="Masses")
    masses.click()
    page.locator("#cases button", has_text="image108").click()
    expect(label).to_contain_text("image108")
    expect(masses).to_have_attribute("aria-pressed", "true")
    page.locator("#search input").fill("LARGE")
    expect(page.locator("#cases button")).to_have_count(1)
    page.locator("#cases button").click()
    expect(label).to_contain_text("Your unsent changes are back")
    assert submitted()[second.box.plane].mean() > 0.4

    expect(label.locator("[data-pick=version]")).to_have_count(4)
    label.locator("[data-pick=version]").last.click()
    label.get_by_text("Go on from that version").click()
    expect(submit).to_have_text("Submit 1 mass")


def test_training_starts_and_stops_and_models_are_promoted_and_rolled_back(page, workspace):
    page.get_by_role("tab", name="Train and models").click()
    page.locator("#epochs input").fill("many")
    page.get_by_role("button", name="Start training").click()
    expect(page.locator("#training-notice")).to_contain_text("Epochs must be a whole number")
    page.locator("#epochs input").fill("500")
    page.get_by_role("button", name="Start training").click()
    page.get_by_role("button", name="Stop").click()
    expect(page.locator("#training")).to_contain_text("Training was stopped")

    shipped, other = (model.version for model in workspace.models.all("regions"))
    row = page.locator("#models tr", has_text=other)
    row.get_by_text("Compare").click()
    expect(page.locator("#verdict")).to_contain_text("Mean dice, on validation patients", ignore_case=True)
    page.get_by_role("button", name="Close").click()
    row.get_by_text("Promote").click()
    expect(row).to_contain_text("current")
    assert workspace.models.current("regions").version == other
    row.get_by_text("Roll back").click()
    expect(row).not_to_contain_text("current")
    assert workspace.models.current("regions").version == shipped

    page.get_by_role("tab", name="Evaluate").click()
    page.get_by_role("button", name="Test", exact=True).click()
    expect(page.locator("#curves .legend tr.chosen td").nth(0)).to_have_text("6")
    expect(page.locator("#curves .legend tr.chosen td").nth(1)).to_have_text("4")
    page.locator("[data-curve=froc] .chosen .point circle").first.click()
    expect(page.locator("#operating-point")).to_contain_text("1.000: 0% at 0.00")
    expect(page.locator("#operating-point")).to_contain_text("Test cases set no threshold")
    expect(page.locator("[data-pick=miss]")).to_have_count(0)
