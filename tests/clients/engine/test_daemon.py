import json
import socketserver
import tempfile
import threading
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pytest

from buildtool.clients.engine import Engine
from buildtool.errors import HostError


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer(200, json.dumps({"ID": "ours"}))

    def do_POST(self):
        while size := int(self.rfile.readline(), 16):
            self.server.received += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        if self.server.answer:
            self.answer(*self.server.answer)

    def answer(self, status, text):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def daemon():
    # A socket's path must be short.
    with (
        tempfile.TemporaryDirectory() as folder,
        socketserver.UnixStreamServer(f"{folder}/docker.sock", Handler) as server,
    ):
        server.received = b""
        server.answer = (200, '{"stream": "Loaded image: a:b\\n"}\r\n')
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def client(folder, endpoint, identity="ours"):
    """An engine whose client names this endpoint, and keeps what it is given to load."""
    program = folder / "docker"
    program.write_text(
        f"#!/bin/sh\ncase $1 in context) echo {endpoint};; info) echo {identity};;"
        f" load) cat >{folder}/loaded;; esac\n"
    )
    program.chmod(0o755)
    return Engine(kind="docker", program=program, version="28", storage=Path("/storage"))


def test_an_archive_goes_straight_to_a_local_daemon(daemon, tmp_path):
    client(tmp_path, f"unix://{daemon.server_address}").load(iter([b"one ", b"", b"two"]))
    assert daemon.received == b"one two"
    assert not (tmp_path / "loaded").exists()


@pytest.mark.parametrize(
    ("endpoint", "identity"),
    [
        ("ssh://elsewhere", "ours"),
        ("unix://{socket}.absent", "ours"),
        ("unix://{socket}", "another"),
        ("unix://{socket}", ""),
    ],
)
def test_any_other_daemon_gets_it_through_the_client(daemon, tmp_path, endpoint, identity):
    client(tmp_path, endpoint.format(socket=daemon.server_address), identity).load([b"archive"])
    assert (tmp_path / "loaded").read_bytes() == b"archive"
    assert daemon.received == b""


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ((200, '{"stream": "a"}\r\n{"errorDetail": {"message": "invalid diffID"}}'), "diffID"),
        ((200, '{"errorDetail": {"message": "write: no space left on device"}}'), "/storage"),
        ((403, '{"message": "authorization denied by plugin"}'), "denied by plugin"),
        ((200, '{"stream": "cut sho'), "cut sho"),
        ((200, '{"errorDetail": null, "error": "refused"}'), "refused"),
        ((200, ""), "named no image"),
        (None, "broke"),
    ],
)
def test_the_daemons_refusal_is_an_error(daemon, tmp_path, answer, expected):
    daemon.answer = answer
    with pytest.raises(HostError) as caught:
        client(tmp_path, f"unix://{daemon.server_address}").load([b"archive"])
    assert expected in f"{caught.value.message} {caught.value.detail}"
