"""A benchmark's own registry and engines, so that emptying their caches costs nobody anything."""

import json
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from buildtool.clients.engine import Engine, find_engine
from tests.real import engines
from tests.support.tools import ROOT


def run(*command: str | Path) -> str:
    result = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    if result.returncode:
        sys.exit(f"failed: {' '.join(map(str, command))}\n{result.stderr[-2000:]}")
    return result.stdout


@contextmanager
def _serving(command: Sequence[str | Path], log: Path) -> Iterator[subprocess.Popen[bytes]]:
    with log.open("wb") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output)
    try:
        yield process
    finally:
        process.terminate()
        process.wait()


def _wait(process: subprocess.Popen[bytes], family: int, address: str | tuple[str, int]) -> None:
    while process.poll() is None:
        with socket.socket(family) as probe:
            if probe.connect_ex(address) == 0:
                return
        time.sleep(0.1)
    sys.exit(f"did not start: {process.args!r}")


@contextmanager
def empty_registry(folder: Path) -> Iterator[str]:
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    folder.mkdir()
    storage = {"filesystem": {"rootdirectory": str(folder)}}
    settings = {"version": "0.1", "storage": storage, "http": {"addr": f"127.0.0.1:{port}"}}
    (folder / "config.yml").write_text(json.dumps(settings))
    try:
        with _serving(
            [ROOT / ".tools/bin/docker-registry", "serve", folder / "config.yml"], folder / "log"
        ) as server:
            _wait(server, socket.AF_INET, ("127.0.0.1", port))
            yield f"127.0.0.1:{port}"
    finally:
        shutil.rmtree(folder)


@contextmanager
def private_engine(name: str, folder: Path) -> Iterator[Engine]:
    """Start one of the engines that the tests know, with its storage in `folder`."""
    recipe = engines.ENGINES[name]
    programs = (ROOT / ".tools/engines" / name).resolve()
    engines.fetch(recipe, programs)
    folder.mkdir()
    for origin in ("conda", "debian"):
        (folder / origin).symlink_to(programs / origin)
    start = engines.docker if recipe.kind == "docker" else engines.podman
    # A short path, since it holds sockets.
    with (
        tempfile.TemporaryDirectory(dir="/run") as sockets,
        start(recipe, folder, Path(sockets)) as variables,
    ):
        program = Path(variables.pop("BUILDTOOL_ENGINE"))
        words = ["env", *(f"{key}={value}" for key, value in variables.items()), str(program)]
        wrapper = folder / recipe.kind
        wrapper.write_text(f'#!/bin/sh\nexec {shlex.join(words)} "$@"\n')
        wrapper.chmod(0o755)
        yield find_engine(str(wrapper))
