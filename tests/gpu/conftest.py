"""The whole job on this host's GPU: `make test-gpu`. CONTRIBUTING.md lists its variables."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from buildtool.clients.engine import find_engine
from buildtool.clients.host.fit import HostRequirements
from buildtool.clients.host.gpus import find_host
from buildtool.config.workspace import load_workspace
from buildtool.core.resources import builtin_root
from buildtool.errors import HostError
from tests.support.site import write_files

BASE = os.environ.get("BASE")
WHEELHOUSE = os.environ.get("WHEELHOUSE")
OFFLINE = ["--offline", f"--wheelhouse={Path(WHEELHOUSE).absolute()}"] if WHEELHOUSE else []
# `cpu` rehearses every step on a host without a GPU.
LEVEL = os.environ.get("LEVEL") or "gpu"
REPORTS = Path(os.environ.get("REPORTS") or builtin_root() / ".tools/gpu-reports").absolute()

RECIPE = """
extends: pytorch
tasks:
  train:
    launcher: torchrun
    command: [/opt/project/scripts/where.py, --steps=30, --out=/workspace/out]
"""
WHERE = """
import runpy
from pathlib import Path

import torch

runpy.run_path(str(Path(__file__).with_name("smoke.py")), run_name="__main__")
print("trained on the", "gpu" if torch.cuda.is_initialized() else "cpu")
"""


class Workspace:
    """The `pytorch` project with a task, on one target."""

    def __init__(self, folder, target):
        self.folder, self.cell = folder, f"pytorch:{target}"

    def run(self, *words):
        """Return the command's output. Its progress goes to the terminal."""
        command = [sys.executable, "-m", "buildtool", *map(str, words)]
        env = os.environ | {"HF_HOME": str(self.folder / "models")}
        done = subprocess.run(command, cwd=self.folder, env=env, stdout=subprocess.PIPE, text=True)
        assert done.returncode == 0, done.stdout[-3000:]
        return done.stdout

    def json(self, *words):
        return json.loads(self.run(*words, "--json"))

    def build(self, *words):
        options = ["--builder=direct", "--no-validate", *OFFLINE]
        (entry,) = self.json("build", self.cell, *options, *words)
        return entry


def _shipped_target():
    """Return the target that TARGET names, or else the slim one that suits this host best."""
    shipped = load_workspace(builtin_root())
    if name := os.environ.get("TARGET"):
        return shipped.targets[name]
    try:
        host = find_host(shipped.catalog)
    except HostError as error:
        pytest.fail(f"{error.message}; LEVEL=cpu TARGET=cuda12.8 rehearses the steps without one")
    drivers = shipped.catalog.binaries.drivers
    stacks = {
        name: HostRequirements.of_target(t)
        for name, t in shipped.targets.items()
        if not t.is_vendor
    }
    fitting = [name for name, stack in stacks.items() if not stack.obstacle(host, drivers)]
    assert fitting, f"no slim target runs on {host}"
    return shipped.targets[max(fitting, key=lambda name: stacks[name].merit(host, drivers))]


def _on_local_base(engine):
    """Return the keys of a target that stands on BASE, with the Python that BASE has."""
    script = "import platform as p; print(p.python_version().rpartition('.')[0], p.libc_ver()[1])"
    options = ["--rm", "--pull=never", "--network=none", "--entrypoint=python3"]
    python, glibc = engine.require("run", *options, BASE, "-c", script).split()
    return {"base": BASE, "python": python, "glibc": glibc}


@pytest.fixture(scope="session")
def engine():
    return find_engine()


@pytest.fixture(scope="session")
def workspace(engine, tmp_path_factory):
    target = _shipped_target()
    # Under another name, so that no report of it can pass for one of the shipped target.
    name = f"{target.name}-own-base" if BASE else target.name
    spec = target.spec.model_dump(mode="json", exclude_defaults=True)
    matrix = {"extends": "builtin", "projects": ["pytorch"]}
    if BASE:
        matrix["targets"] = {name: spec | _on_local_base(engine)}
    files = {
        "matrix.yaml": yaml.safe_dump(matrix),
        "images/pytorch/project.yaml": RECIPE,
        "images/pytorch/where.py": WHERE,
    }
    return Workspace(write_files(tmp_path_factory.mktemp("workspace"), files), name)
