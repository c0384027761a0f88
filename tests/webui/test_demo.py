"""The demo over HTTP. No test opens a real tunnel."""

import os
import runpy
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import gradio
import httpx
import pytest
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError
from PIL import Image
from starlette.testclient import TestClient
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

import dbt_mass
from dbt_mass.cohort.phantom import Phantom
from dbt_mass.formats.results import describe
from dbt_mass.server.demo import demo as run_demo
from page_driver import serving

BARE_SERVER = """
import tempfile, time
from dbt_mass.server.hosting import listening

with listening("127.0.0.1", 0):
    tempfile.mkstemp(".png")
    print("http://ready", flush=True)
    for _ in range(900):  # A signal that lands just before a sleep waits for its end.
        time.sleep(0.1)
"""


def segment(url, file, **settings):
    client = Client(url, verbose=False, analytics_enabled=False)
    try:
        return client.predict(handle_file(file), api_name="/segment", **settings)[0]
    finally:
        client.close()


def send(server, *names):
    return httpx.post(f"{server.url}/gradio_api/upload", files=[("files", (name, b"content")) for name in names])


def test_the_endpoint_gives_the_same_findings_as_python(demo, volume_file):
    expected = dbt_mass.segment(volume_file)
    assert segment(demo.url, volume_file) == describe(expected)
    assert segment(demo.url, volume_file, voting="majority", threshold=0.1) == describe(
        expected.decided("majority", 0.1)
    )
    assert not demo.uploads(volume_file.name)


def test_eight_callers_at_once_each_get_their_own_result(demo, tmp_path):
    files = [tmp_path / str(caller) / "scan.png" for caller in range(8)]
    for caller, file in enumerate(files):  # One name for all, and each picture twice.
        file.parent.mkdir()
        Image.fromarray(Phantom(caller // 2, (1, 400, 300)).scan.slice()).save(file)
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda file: segment(demo.url, file), files))
    assert answers == [describe(dbt_mass.segment(file)) for file in files]
    assert not demo.uploads("scan.png")


def test_a_bad_file_is_named_without_its_place_on_the_server(demo, tmp_path):
    (tmp_path / "bad.png").write_text("not a picture")
    with pytest.raises(AppError, match=r"^bad\.png: the content is not a PNG image$"):
        segment(demo.url, tmp_path / "bad.png")
    assert not demo.uploads("bad.png")


def test_it_has_no_label_routes_and_hands_out_no_upload(demo):
    stored = Path(send(demo, "kept.png").json()[0])
    assert stored.read_bytes() == b"content"
    for path in ("info/", "datastore/", "train/", f"gradio_api/file={stored}", f"gradio_api/file/{stored}"):
        assert httpx.get(f"{demo.url}/{path}").status_code == 404
    stored.unlink()


@pytest.mark.parametrize(
    ("headers", "status"), [({}, 200), ({"Host": "other.invalid"}, 403), ({"Origin": "http://localhost:1"}, 403)]
)
def test_unshared_it_refuses_other_hosts_and_origins(demo, headers, status):
    response = httpx.get(f"{demo.url}/config", headers=headers)
    assert response.status_code == status
    assert status == 403 or response.json()["analytics_enabled"] is False


def test_another_origin_s_page_cannot_close_a_visitor_s_scans(demo):
    address = f"{demo.url.replace('http', 'ws')}/page/presence/someone"
    with connect(address, origin=demo.url, proxy=None):
        pass
    with pytest.raises(InvalidStatus, match="403"), connect(address, origin="http://localhost:1", proxy=None):
        pass


def test_gradio_still_has_the_private_settings_that_the_page_changes():
    queue = gradio.Blocks(analytics_enabled=False).queue()._queue
    assert {"sleep_when_free", "progress_update_sleep_when_free"} <= vars(queue).keys()


def test_a_busy_port_is_named(demo, cli):
    assert "choose another" in cli("demo", "--port", demo.url.rpartition(":")[2]).stderr


@pytest.mark.parametrize("names", [["../up.png"], ["/root.png"], ["a/" * 20 + "deep.png"], ["a", "a"], ["a", "a/b"]])
def test_unusable_names_are_refused_and_leave_nothing(demo, names):
    before = set(demo.temporary.rglob("*"))
    assert send(demo, *names).status_code == 400
    assert set(demo.temporary.rglob("*")) <= before


def test_events_are_small_and_name_no_address(demo):
    join, file = f"{demo.url}/gradio_api/call/segment", {"path": demo.url, "meta": {"_type": "gradio.FileData"}}
    assert "not fetched" in httpx.post(join, json={"data": [file, None, None]}).text
    assert httpx.post(join, json={"data": ["x" * 2**20]}).status_code == 413


def test_an_uploads_name_keeps_its_quotation_marks_and_per_cent_signs(demo):
    paths = send(demo, 'a "b".png', "c%2522.png").json()
    assert [path.rpartition("/")[2] for path in paths] == ['a "b".png', "c%22.png"]
    for file in demo.uploads('[ac]*["2].png'):  # Other tests count this server's uploads.
        file.unlink()


def test_a_shared_demo_prints_its_link_and_answers_to_that_name(monkeypatch, capsys):
    def run(app, listener, headers):
        with TestClient(app, "https://mock.invalid") as client:
            assert "dbt-mass" in client.get("/").raise_for_status().text
        assert f"https://mock.invalid/127.0.0.1/{listener.getsockname()[1]}" in capsys.readouterr().out
        assert "default-src 'self'" in dict(headers)["Content-Security-Policy"]
        raise SystemExit

    monkeypatch.setattr("gradio.networking.setup_tunnel", lambda host, port, *_: f"http://mock.invalid/{host}/{port}")
    monkeypatch.setattr("dbt_mass.server.hosting.run", run)
    monkeypatch.setattr("dbt_mass.server.hosting.signal", SimpleNamespace())
    monkeypatch.setenv("GRADIO_TEMP_DIR", "")  # so that it is put back
    with ThreadPoolExecutor(1) as pool, pytest.raises(SystemExit):  # Playwright may hold this thread's event loop.
        pool.submit(run_demo, 0, share=True).result()


@pytest.mark.skipif(os.name == "nt", reason="Windows ends a process without letting it clean up")
def test_a_server_s_files_go_when_it_stops_or_else_at_the_next_start(tmp_path):
    with serving(tmp_path, python=("-c", BARE_SERVER)) as killed:
        (left,) = tmp_path.rglob("*.png")
        with serving(tmp_path, python=("-c", BARE_SERVER)):
            assert len(list(tmp_path.rglob("*.png"))) == 2
        killed.process.kill()
    assert list(tmp_path.rglob("*.png")) == [left]
    with serving(tmp_path, python=("-c", BARE_SERVER)):
        assert not left.exists()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("in_space", [False, True])
def test_the_entry_file_leaves_loopback_only_in_a_space(monkeypatch, in_space):
    def listening(host, port):
        raise SystemExit(f"{host}:{port}")

    monkeypatch.setattr("dbt_mass.server.hosting.listening", listening)
    monkeypatch.setattr("sys.path", list(sys.path))
    monkeypatch.setattr(os, "environ", {"SPACE_ID": "someone/dbt-mass"} if in_space else {})
    with pytest.raises(SystemExit, match="0.0.0.0:7860" if in_space else "127.0.0.1:7860"):
        runpy.run_path(str(Path(__file__).parents[2] / "webui" / "app.py"), run_name="__main__")
