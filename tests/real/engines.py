"""Run a command with one of the supported engines: `python -m tests.real.engines NAME COMMAND...`.

The engine is fetched into .tools/engines and keeps its images there. Nothing is installed, and the
host's networking is left alone. It needs root on Debian 12.
"""

import asyncio
import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from scripts.fetch_tools import install
from tests.support.debian import unpack_packages
from tests.support.tools import ROOT


@dataclass(frozen=True)
class Recipe:
    kind: str
    suite: str = "bookworm"
    from_debian: tuple[str, ...] = ()
    from_conda_forge: tuple[str, ...] = ()
    containerd_store: bool = False


_PODMAN_LIBRARIES = ("libdevmapper1.02.1", "libgpgme11", "libassuan0", "libsubid4", "libglib2.0-0")
ENGINES = {
    "docker-20.10": Recipe("docker", from_debian=("docker.io", "containerd", "runc", "tini")),
    "docker-current": Recipe(
        "docker",
        suite="sid",
        from_debian=("docker.io", "containerd"),
        from_conda_forge=("runc", "docker-cli", "docker-buildx"),
        containerd_store=True,
    ),
    "podman-4.3": Recipe("podman", from_debian=("podman", "conmon", "runc", *_PODMAN_LIBRARIES)),
    "podman-5": Recipe("podman", from_conda_forge=("podman 5.*", "conmon", "runc")),
}

_CONTAINERS_CONF = """\
[containers]
netns = "host"
default_ulimits = ["nofile=4096:4096", "nproc=4096:4096"]
[engine]
cgroup_manager = "cgroupfs"
events_logger = "file"
runtime = "runc"
tmp_dir = "{run}/tmp"
conmon_path = ["{conmon}"]
helper_binaries_dir = ["{folder}/conda/bin", "{folder}/conda/lib/podman"]
[engine.runtimes]
runc = ["{runc}"]
"""
_STORAGE_CONF = (
    '[storage]\ndriver = "overlay"\ngraphroot = "{folder}/data"\nrunroot = "{run}/storage"\n'
)


def fetch(recipe: Recipe, folder: Path) -> None:
    if (folder / "ready").exists():
        return
    if recipe.from_debian:
        unpack_packages(recipe.from_debian, folder / "debian", recipe.suite)
    if recipe.from_conda_forge:
        with tempfile.TemporaryDirectory() as scratch:
            asyncio.run(install(recipe.from_conda_forge, folder / "conda", Path(scratch)))
    (folder / "ready").touch()


def program_folders(folder):
    return [folder / name for name in ("conda/bin", "debian/usr/bin", "debian/usr/sbin")]


def find_program(folder, name):
    return next(path / name for path in program_folders(folder) if (path / name).exists())


def _with_plugin(client, plugin, run):
    """Return a client that finds buildx, whichever settings folder a test gives it."""
    wrapper = run / "docker"
    wrapper.write_text(
        f'#!/bin/sh\nexport DOCKER_CONFIG="${{DOCKER_CONFIG:-{run}/settings}}"\n'
        'mkdir -p "$DOCKER_CONFIG/cli-plugins"\n'
        f'ln -s {shlex.quote(str(plugin))} "$DOCKER_CONFIG/cli-plugins/" 2>/dev/null\n'
        f'exec {shlex.quote(str(client))} "$@"\n'
    )
    wrapper.chmod(0o755)
    return wrapper


@contextmanager
def docker(recipe, folder, run):
    """Start a daemon, and yield the variables that lead to it."""
    host = f"unix://{run}/docker.sock"
    settings = {"features": {"containerd-snapshotter": True}} if recipe.containerd_store else {}
    (run / "daemon.json").write_text(json.dumps(settings))
    path = os.pathsep.join([*map(str, program_folders(folder)), os.environ["PATH"]])
    client = find_program(folder, "docker")
    if plugin := next(folder.glob("conda/bin/docker-buildx"), None):
        client = _with_plugin(client, plugin, run)
    variables = {"DOCKER_HOST": host, "BUILDTOOL_ENGINE": str(client)}
    command = [
        *(find_program(folder, "dockerd"), "--config-file", run / "daemon.json", "--host", host),
        *("--data-root", folder / "data", "--exec-root", run / "exec", "--pidfile", run / "pid"),
        *("--bridge=none", "--iptables=false", "--ip6tables=false"),
        *("--ip-forward=false", "--ip-masq=false"),
    ]
    with (folder / "daemon.log").open("w") as log:
        daemon = subprocess.Popen(command, env=os.environ | {"PATH": path}, stdout=log, stderr=log)
    try:
        while subprocess.run([client, "-H", host, "info"], capture_output=True).returncode:
            if daemon.poll() is not None:
                sys.exit(f"the daemon did not start; its log is {log.name}")
            time.sleep(0.5)
        yield variables
    finally:
        daemon.terminate()
        daemon.wait()


@contextmanager
def podman(recipe, folder, run):
    """Yield the variables that lead to a Podman with settings and storage of its own."""
    places = {"folder": folder, "run": run}
    places |= {name: find_program(folder, name) for name in ("conmon", "runc")}
    settings = folder / "home/.config/containers"
    settings.mkdir(parents=True, exist_ok=True)
    (settings / "containers.conf").write_text(_CONTAINERS_CONF.format(**places))
    (settings / "storage.conf").write_text(_STORAGE_CONF.format(**places))
    (settings / "policy.json").write_text('{"default": [{"type": "insecureAcceptAnything"}]}')
    libraries = [folder / f"debian/{top}/x86_64-linux-gnu" for top in ("usr/lib", "lib")]
    variables = {
        # The only place outside /etc where Podman looks for its policy.
        "HOME": folder / "home",
        "CONTAINERS_CONF": settings / "containers.conf",
        "CONTAINERS_STORAGE_CONF": settings / "storage.conf",
        "LD_LIBRARY_PATH": os.pathsep.join(map(str, libraries)),
    }
    words = [f"{name}={value}" for name, value in variables.items()]
    command = shlex.join(["env", *words, str(find_program(folder, "podman"))])
    wrapper = run / "podman"
    wrapper.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    wrapper.chmod(0o755)
    yield {"BUILDTOOL_ENGINE": str(wrapper)}


def main(name="", *command):
    if name not in ENGINES or not command:
        sys.exit(f"usage: python -m tests.real.engines {'|'.join(ENGINES)} COMMAND...")
    recipe, folder = ENGINES[name], (ROOT / ".tools/engines" / name).resolve()
    fetch(recipe, folder)
    # Short, since it holds sockets, and the same each time, since Podman remembers it.
    run = Path("/run", f"buildtool-{name}")
    run.mkdir(exist_ok=True)
    start = docker if recipe.kind == "docker" else podman
    with start(recipe, folder, run) as variables:
        return subprocess.call(command, env=os.environ | variables)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
