"""The commands of the peers: uv Dockerfiles, with the best settings known."""

from pathlib import Path

from buildtool.clients.engine import Engine

IMAGE = "localhost/benchmark/peer:1"
IMPORT = ("/opt/venv/bin/python", "-c", "import torch")
# The wheels are mounted, and nothing is resolved, hashed or cached. uv compiles on all cores.
_UV = (
    "/mnt/{0}/install/uv pip install --python /opt/venv/bin/python --offline --no-index --no-deps"
    " --no-cache --link-mode hardlink"
)
Command = list[str | Path]


def in_steps(engine: Engine, system: str, own: str) -> Command:
    """Return a build with no bytecode, and torch in a step of its own for the layer cache."""
    text = f"FROM {system}\n"
    for name in ("base", own):
        text += f"RUN --mount=type=bind,source={name},target=/mnt/{name} {_UV.format(name)}"
        text += f" /mnt/{name}/install/wheels/*.whl\n"
    return _build(engine, text)


def in_one_step(engine: Engine, system: str) -> Command:
    """Return a build of what our images hold, which includes bytecode."""
    wheels = "/mnt/base/install/wheels/*.whl /mnt/own/install/wheels/*.whl"
    step = f"RUN --mount=type=bind,target=/mnt {_UV.format('base')} --compile-bytecode {wheels}"
    options = ["--layers=false"] if engine.kind == "podman" else []
    return _build(engine, f"FROM {system}\n{step}\n", *options)


def _build(engine: Engine, dockerfile: str, *options: str) -> Command:
    Path("Dockerfile").write_text(dockerfile)
    words = ["--network=none", "--file=Dockerfile", f"--tag={IMAGE}", *options, "context"]
    return [engine.program, "build", *words]


def import_in(engine: Engine, image: str) -> Command:
    options = ["--tls-verify=false"] if engine.kind == "podman" else []
    return [engine.program, "run", "--rm", "--network=none", *options, image, *IMPORT]


def push_zstd(podman: Engine, image: str, name: str) -> Command:
    fastest = ["--compression-format=zstd", "--compression-level=1"]
    return [podman.program, "push", "--tls-verify=false", *fastest, image, name]
