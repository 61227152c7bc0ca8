import json
import shutil
from types import SimpleNamespace

import pytest

from buildtool.config.workspace import load_workspace
from buildtool.doctor import examine
from tests.support.index import closed_port
from tests.support.programs import printing, put_on_path
from tests.support.site import SLIM


class Machine:
    """A host with no programs and no devices, all of whose sources are on loopback."""

    def __init__(self, site, monkeypatch):
        self.site, self.monkeypatch, self.root = site, monkeypatch, site.folder / "root"
        self.closed = f"127.0.0.1:{closed_port()}"
        self.free = {}
        for name in ("BUILDTOOL_ENGINE", "DOCKER_HOST", "CONTAINER_HOST", "LD_LIBRARY_PATH"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("PATH", str(site.folder / "nothing"))
        monkeypatch.setenv("BUILDTOOL_CONDA_CHANNEL", f"http://{self.closed}/channel")
        monkeypatch.setattr("platform.machine", lambda: "x86_64")
        monkeypatch.setattr(
            shutil, "disk_usage", lambda path: SimpleNamespace(free=self.free.get(path.name, 1e12))
        )
        self.program("ldconfig", "")
        self.target("tiny")

    def target(self, name, **changes):
        self.site.target(
            name, SLIM | {"base": f"{self.closed}/debian:12", "gpus": ["h100"]} | changes
        )

    def program(self, name, script):
        put_on_path(self.site.folder, self.monkeypatch, name, script)

    def nvidia(self, line="NVIDIA H100, 9.0, 570.26"):
        self.program("nvidia-smi", printing(line))

    def docker(self, **info):
        whole = printing(json.dumps({"CgroupDriver": "cgroupfs"} | info))
        self.program(
            "docker", f'case "$*" in *json*) {whole};; info*) echo /store;; *) echo 28.1;; esac'
        )

    def podman(self, version="4.9.4-rhel"):
        info = json.dumps({"version": {"Version": version}, "store": {"graphRoot": "/store"}})
        self.program("podman", f'[ "$1" = info ] || {{ echo podman; exit; }}; {printing(info)}')

    def examine(self, offline=True, **options):
        return examine(load_workspace(), offline=offline, root=self.root, **options)

    def check(self, name, **options):
        return next(check for check in self.examine(**options).checks if check.name == name)

    def verdict(self, name):
        """A check's status, and its finding's kind if it has one."""
        check = self.check(name)
        assert check.finding is None or check.finding.fix
        return f"{check.status} {check.finding.kind}" if check.finding else check.status


@pytest.fixture
def machine(site, monkeypatch):
    return Machine(site, monkeypatch)
