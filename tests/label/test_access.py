import http.client
import os
import socket
import subprocess
import sys
from urllib.parse import urlsplit

import pytest

from dbt_mass.workspace.annotators import keys_for
from dbt_mass.workspace.store import Workspace
from simulated_files import write_dataset
from slicer_stand_in import Slicer, serving

WITHOUT_SOCKET_TABLES = """
from dbt_mass.cli.main import main
from dbt_mass.server import accounts

accounts.SOCKET_TABLES = [table.with_name("absent") for table in accounts.SOCKET_TABLES]
main()
"""


def ask(url, path, method="GET", **headers):
    connection = http.client.HTTPConnection(urlsplit(url).netloc)
    connection.request(method, path, headers={name.replace("_", "-"): value for name, value in headers.items()})
    return connection.getresponse()


def test_other_hosts_and_origins_are_refused(server):
    assert ask(server.url, "/info/").status == 200
    assert ask(server.url, "/info/", Origin=server.url).status == 200
    for headers in ({"Host": "example.org"}, {"Origin": "http://example.org"}, {"Origin": "null"}):
        reply = ask(server.url, "/info/", **headers)
        assert (reply.status, reply.getheader("access-control-allow-origin")) == (403, None)


def test_an_oversized_request_is_refused_unread(server):
    assert ask(server.url, "/train/mass", "POST", Content_Length=str(10**9)).status == 413
    assert (
        ask(server.url, "/session/", "PUT", Content_Length=str(10**10), Content_Type="multipart/form-data").status
        == 413
    )


@pytest.mark.parametrize(
    "call",
    [
        "GET /model/mass",
        "GET /logs/x",
        "GET /proxy/a/b",
        "POST /reload",
        "GET /datastore/dataset",
        "DELETE /datastore/label",
    ],
)
def test_the_stock_servers_other_routes_are_left_out(server, call):
    method, path = call.split()
    assert ask(server.url, path, method).status in (404, 405)


def test_a_busy_workspace_or_port_is_refused(server, workspace, cli, tmp_path):
    assert "another server" in cli("serve", "--workspace", workspace.folder, "--port", 0).stderr
    assert "choose another" in cli("serve", "--workspace", tmp_path, "--port", urlsplit(server.url).port).stderr


def test_keys_and_a_kill(tmp_path):
    studies = write_dataset(tmp_path / "studies", [{"seed": seed, "read": "false"} for seed in (1, 2, 3)])
    (studies / "cases.csv").write_text("image\nimage1.png\nimage2.png\nimage3.png\n"), (studies / "boxes.csv").unlink()
    with serving(tmp_path / "workspace", "--studies", studies, annotators=["Ana", "Bo"]) as served:
        key = urlsplit(served.url).path
        for path in ("/", "/info/", "/auth/", "/config", "/datastore/image?image=x", f"{key[:-1]}/info/", f"{key}x/"):
            assert ask(served.url, path).status == 403
        assert ask(served.url, f"{key}/info/", Origin="http://example.org").status == 403
        assert ask(served.url, f"{key}/", Host="server.hospital:8000").status == 200
        ana, bo = (Slicer(url, tmp_path / name, "Someone else") for name, url in served.addresses.items())
        handed = [reader.next()["id"] for reader in (ana, bo, ana)]
        assert len(set(handed)) == 3
        assert ana.next() == {}
        bo.segments["mass"][0, :5, :5] = True
        bo.submit()
        served.process.kill()
    workspace = Workspace(tmp_path / "workspace")
    assert [version.author for version in workspace.labels.history(bo.id)] == ["Bo"]
    assert keys_for(workspace, ["Ana"]) == {key[1:]: "Ana"} == keys_for(workspace, [])


@pytest.mark.skipif(sys.platform != "linux" or os.getuid() != 0, reason="only root can act as another account")
def test_the_computers_other_accounts_are_refused(server):
    own = http.client.HTTPConnection(urlsplit(server.url).netloc)
    own.connect()
    os.seteuid(65534)
    try:
        other = socket.socket()
    finally:
        os.seteuid(0)
    with other:
        other.connect(own.sock.getpeername())
        claim = f"X-Forwarded-For: 127.0.0.1:{own.sock.getsockname()[1]}"
        other.sendall(f"GET /info/ HTTP/1.1\r\nHost: localhost\r\n{claim}\r\n\r\n".encode())
        assert other.recv(99).split()[1] == b"403"
    own.request("GET", "/info/")
    assert own.getresponse().status == 200


def test_a_system_that_cannot_tell_accounts_apart_needs_a_key(tmp_path):
    studies = write_dataset(tmp_path / "studies", [{"seed": 1, "read": "false"}])
    options = ["--port=0", f"--workspace={tmp_path / 'workspace'}", f"--studies={studies}"]
    command = [sys.executable, "-c", WITHOUT_SOCKET_TABLES, "serve", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = process.stdout.readline().split()[3].rstrip(",")
            assert [ask(url, path).status for path in ("/", "/info/", f"{urlsplit(url).path}/")] == [403, 403, 200]
            ana = Slicer(url, tmp_path / "slicer", "Ana")
            ana.next()
            ana.segments["mass"][0, :5, :5] = True
            ana.submit()
        finally:
            process.terminate()
    assert Workspace(tmp_path / "workspace").labels.latest(ana.id, "mass").author == "Ana"
