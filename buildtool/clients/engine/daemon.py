"""Sending an archive straight to a Docker daemon on this host.

Docker's client passes it on in pieces of 32 kB, and takes processor time from the daemon.
"""

import json
from collections.abc import Iterable
from pathlib import Path

import httpx

from buildtool.core import programs, progress

_ANSWER_SECONDS = 15


def find_socket(program: Path) -> str | None:
    """Return the socket of the daemon that this client uses, if we can use it too."""
    template = "--format={{.Endpoints.docker.Host}}"
    endpoint = programs.run([program, "context", "inspect", template]).stdout.strip()
    if not endpoint.startswith("unix://"):
        return None
    socket = endpoint.removeprefix("unix://")
    try:
        with _connect(socket) as client:
            found = client.get("/info", timeout=_ANSWER_SECONDS).json()["ID"]
    except (httpx.HTTPError, ValueError, KeyError):
        return None
    # The program may be a script that runs the client elsewhere, where that path is another's.
    wanted = programs.run([program, "info", "--format={{.ID}}"]).stdout.strip()
    return socket if wanted and found == wanted else None


def load(socket: str, archive: Iterable[bytes]) -> str | None:
    """Do what `docker load` does. If that fails, return why."""
    progress.detail(f"$ POST /images/load to {socket}")
    headers = {"Content-Type": "application/x-tar"}
    try:
        with _connect(socket) as client:
            response = client.post("/images/load?quiet=1", headers=headers, content=archive)
    except httpx.HTTPError as error:
        return f"the connection to {socket} broke: {error}"
    # The status is sent before the work is done, so most errors are among the messages.
    try:
        messages = [dict(json.loads(line)) for line in response.text.splitlines() if line]
    except (ValueError, TypeError):
        return response.text
    for message in messages:
        if problem := (message.get("errorDetail") or {}).get("message") or message.get("error"):
            return str(problem)
    if response.is_success and "Loaded image" in response.text:
        return None
    return response.text or f"the daemon answered {response.status_code}, and named no image"


def _connect(socket: str) -> httpx.Client:
    transport = httpx.HTTPTransport(uds=socket, verify=False)
    return httpx.Client(
        transport=transport, base_url="http://docker", timeout=None, trust_env=False
    )
