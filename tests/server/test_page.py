"""The real server, through Gradio's client and through Chromium."""

import http.client
import os
import re
import shutil
import subprocess
import sys
import zipfile
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest
from gradio_client import Client, handle_file
from playwright.sync_api import expect, sync_playwright

import dbt_mass
from dbt_mass.formats.results import describe

QUIET_BROWSER = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@contextmanager
def serving(temporary):
    command = [sys.executable, "-m", "dbt_mass", "serve", "--port", "0"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=os.environ | {"TMPDIR": str(temporary)}
    ) as server:
        try:
            yield re.search(r"http://\S+", server.stdout.readline())[0]
        finally:
            server.terminate()


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("server")) as address:
        yield address


@pytest.fixture
def page(url):
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=QUIET_BROWSER).new_page()
        answered = []
        page.on("response", lambda response: answered.append(response.url))
        expect.set_options(timeout=60_000)
        page.goto(url)
        yield page
        assert all(address.startswith((url, "blob:", "data:")) for address in answered)


def segment(url, file, downloads):
    client = Client(url, verbose=False, analytics_enabled=False, download_files=downloads)
    return client.predict(handle_file(file), api_name="/segment")[0]


def test_the_endpoint_gives_the_same_findings_as_python(url, volume_file, tmp_path):
    assert segment(url, volume_file, tmp_path) == describe(dbt_mass.segment(volume_file))


def test_upload_browse_and_download(page, volume_file):
    result = dbt_mass.segment(volume_file)
    page.locator("#upload input[type=file]").set_input_files(volume_file)
    expect(page.locator("#status")).to_contain_text("2 masses")
    expect(page.locator("#findings")).to_contain_text(f"{result.score:.3f}")
    number, picture = page.locator("#slice input[type=number]"), page.locator("#overlay img")
    expect(number).to_have_value(str(result.best_slice))
    first = picture.get_attribute("src")
    number.fill("0")
    expect(picture).not_to_have_attribute("src", first)
    page.locator("#findings").get_by_text(f"{result.findings[1].size.diameter_px:.0f} px").last.click()
    expect(number).to_have_value(str(result.findings[1].best_slice))
    with page.expect_download() as download:
        page.get_by_text("Download masks and findings").click()
    with zipfile.ZipFile(download.value.path()) as archive:
        assert sorted(archive.namelist()) == ["findings.json", "mass.nii.gz", "overlay.png", "regions.nii.gz"]


def test_a_bad_file_replaces_the_last_result_with_its_cause(page, tmp_path):
    page.get_by_text("Try a simulated volume").click()
    expect(page.locator("#status")).to_contain_text("2 masses")
    (tmp_path / "bad.png").write_text("not a picture")
    page.locator("#upload input[type=file]").set_input_files(tmp_path / "bad.png")
    expect(page.get_by_text("bad.png: the content is not a PNG image").first).to_be_visible()
    expect(page.locator("#overlay img")).to_have_count(0)


@pytest.mark.parametrize(
    ("headers", "status"), [({}, 200), ({"Host": "other.invalid"}, 403), ({"Origin": "http://localhost:1"}, 403)]
)
def test_other_hosts_and_origins_are_refused(url, headers, status):
    connection = http.client.HTTPConnection(urlsplit(url).netloc)
    connection.request("GET", "/config", headers=headers)
    response = connection.getresponse()
    assert response.status == status
    assert status == 403 or b'"analytics_enabled":false' in response.read()


def test_a_wider_host_and_a_busy_port_are_refused(cli, url):
    assert "must be one of 127.0.0.1" in cli("serve", "--host", "0.0.0.0").stderr
    assert "choose another" in cli("serve", "--port", urlsplit(url).port).stderr


@pytest.mark.skipif(os.name == "nt", reason="Windows ends a process without letting it clean up")
def test_uploads_are_deleted_when_the_server_stops(volume_file, tmp_path):
    (temporary := tmp_path / "temporary").mkdir()
    with serving(temporary) as address:
        segment(address, volume_file, tmp_path)
        assert list(temporary.rglob(volume_file.name))
    assert not list(temporary.glob("dbt-mass-*"))
    assert not list(temporary.rglob("simulated*"))
