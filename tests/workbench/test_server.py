import http.client
import json
import multiprocessing
import re
import signal
import subprocess
import sys
import threading
import time

import pytest

from tinygrad221.textbook.problems import example_text
from tinygrad221.workbench.server import MAX_REQUEST, Server

QUICK = json.dumps(["example", {"example": "mazur"}])
SLOW = json.dumps(["sheet", {"problem": "steps = 99999\n" + example_text("mazur"), "step": 1}])


@pytest.fixture(scope="module")
def server():
    with Server(0) as server:
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


def send(port, body=None, path="/", **headers):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
    headers = {name.replace("_", "-"): x.format(port=port) for name, x in headers.items()}
    connection.request("POST" if body else "GET", path, body, headers)
    return connection


def status(server, *arguments, **headers):
    return send(server.server_port, *arguments, **headers).getresponse().status


def test_it_listens_on_loopback_only(server):
    assert server.socket.getsockname()[0] == "127.0.0.1"


@pytest.mark.parametrize("host", ["127.0.0.1:{port}", "localhost:{port}", "localhost:9000"])
def test_its_own_page_is_answered_even_through_a_forwarded_port(server, host):
    assert status(server, Host=host) == 200
    response = send(server.server_port, QUICK, Host=host, Origin=f"http://{host}").getresponse()
    assert json.load(response) == {"result": example_text("mazur")}
    assert not any(name.startswith("Access-Control") for name in response.headers)


@pytest.mark.parametrize(
    "host", ["other.test:{port}", "localhost.other.test", "127.0.0.1.test", ""]
)
def test_other_host_names_are_refused(server, host):
    assert status(server, Host=host) == 403
    assert status(server, QUICK, Host=host, Origin=f"http://{host}") == 403


@pytest.mark.parametrize("origin", ["http://other.test", "http://127.0.0.1:1", "null"])
def test_other_origins_are_refused(server, origin):
    assert status(server, Origin=origin) == 403
    assert status(server, QUICK, Origin=origin) == 403


def test_a_request_must_name_its_origin_and_be_of_a_usable_size(server):
    assert status(server, QUICK) == 403
    for length in (str(MAX_REQUEST + 1), "-1", "many"):
        assert status(server, QUICK, Origin="http://127.0.0.1:{port}", Content_Length=length) == 400


@pytest.mark.parametrize("path", ["/server.py", "/../server.py", "/page/../server.py", "/page"])
def test_only_the_pages_files_are_served(server, path):
    assert status(server, path=path) == 404


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_long_computation_holds_up_no_other_and_ends_with_its_request(server):
    [worker] = multiprocessing.active_children()
    slow = send(server.server_port, SLOW, Origin="http://127.0.0.1:{port}")
    eventually(lambda: not server.idle)
    assert status(server, QUICK, Origin="http://127.0.0.1:{port}") == 200
    assert worker.is_alive()
    slow.close()
    eventually(lambda: not worker.is_alive())


def test_a_port_that_is_taken_is_named(server, command):
    code, _, error = command("web", "--no-open", "--port", server.server_port)
    assert code == 2
    assert f"Cannot use port {server.server_port}" in error


@pytest.mark.skipif(sys.platform == "win32", reason="Ctrl-C cannot be sent to one process")
def test_the_command_prints_its_address_and_ends_quietly():
    with subprocess.Popen(
        [sys.executable, "-m", "tinygrad221", "web", "--no-open", "--port", "0"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a job may ignore it
    ) as process:
        try:
            port = int(re.search(r"http://127.0.0.1:(\d+)/", process.stdout.readline())[1])
            assert send(port, QUICK, Origin="http://127.0.0.1:{port}").getresponse().status == 200
        finally:
            process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60) == ("", "")
    assert process.returncode == 0


def test_a_site_without_npm_says_so_and_writes_nothing(command, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    code, _, error = command("web", "-o", tmp_path / "site")
    assert (code, list(tmp_path.iterdir())) == (2, [])
    assert "needs npm" in error


def test_a_site_replaces_nobodys_files(command, tmp_path):
    (tmp_path / "index.html").write_text("mine")
    code, _, error = command("web", "-o", tmp_path)
    assert (code, (tmp_path / "index.html").read_text()) == (2, "mine")
    assert "holds other files" in error
