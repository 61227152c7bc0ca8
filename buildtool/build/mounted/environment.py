"""The mounts that give a container of the system layer the files of an image."""

import os
import shutil
import socket
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from buildtool.build.contents import Contents
from buildtool.build.mounted.linking import hard_link, link_wheels
from buildtool.build.overlaps import install_order
from buildtool.clients.engine import Engine
from buildtool.clients.engine.client import NO_SELINUX_LABEL
from buildtool.core import resources
from buildtool.core.cache import Cache
from buildtool.core.cached_folders import has_folder, keep_folder
from buildtool.core.files import sha256_json, write_atomically
from buildtool.core.trees import copy_tree, open_modes, whole_tree
from buildtool.errors import HostError
from buildtool.fetch.python import fetch_image_python
from buildtool.fetch.wheels import Fetcher
from buildtool.model import layout
from buildtool.model.cell import Cell
from buildtool.model.image import Image
from buildtool.model.lock import Package
from buildtool.model.plan import Plan

_VENV = "/opt/venv"
_ENGINE_VARIABLES = ("DOCKER_HOST", "DOCKER_CONTEXT", "CONTAINER_HOST", "CONTAINER_CONNECTION")


def can_mount(engine: Engine, image: Image, cache: Cache) -> bool:
    """Say whether the engine sees the cache. A remote or confined one does not."""
    # Finding out takes a container, so a yes is remembered for this way to this engine.
    route = [os.environ.get(name) for name in _ENGINE_VARIABLES]
    facts = [socket.gethostname(), repr(engine), route, image.id, str(cache.root)]
    note = cache.root / "mounts" / sha256_json(facts)
    if note.exists():
        return True
    with cache.scratch() as scratch:
        (scratch / "seen").touch()
        options = ["--network=none", "--user=0", "--entrypoint=ls", *image.platform_options]
        options += [NO_SELINUX_LABEL, read_only_mount(scratch, "/mnt")]
        try:
            if engine.output_of(options, image.id, "/mnt").strip() != "seen":
                return False
        except HostError:
            return False
    write_atomically(note, "")
    return True


def mounted_python(opt: Path) -> list[str]:
    """Return the options for a Python from conda-forge, with an empty environment."""
    return [
        NO_SELINUX_LABEL,
        read_only_mount(opt / "python", layout.CONDA_PYTHON),
        read_only_mount(opt / "venv", _VENV),
    ]


def image_variables(cell: Cell) -> dict[str, str]:
    """Return the variables that the cell's image sets."""
    environment = layout.environment(cell)
    values = environment.values | environment.prepend
    values["PATH"] += f":{layout.DEFAULT_PATH}"
    return values


@dataclass(frozen=True, kw_only=True)
class Mounter:
    """Fills `folder`, in the cache, and returns the options that mount it on `system`."""

    engine: Engine
    fetcher: Fetcher
    system: Image
    folder: Path
    # Whether a large package gets a mount of its own, in which nothing else can then be mounted.
    mounts_packages: bool = True

    def base(self, plan: Plan) -> list[str]:
        """Return the options for a plan's base: its Python and its torch."""
        return self._packages(plan, plan.base.packages)

    def cell(self, contents: Contents) -> list[str]:
        """Return the options for all of a cell, with its image's variables and entry point."""
        plan = contents.plan
        wheels = install_order(plan.base.packages, contents.own_wheels)
        options = self._packages(plan, [*wheels, *contents.source_wheels])
        if contents.toolkit:
            options.append(self._toolkit(contents.toolkit(), plan, options))

        overlay = contents.folder / "overlay"
        project = overlay / "opt/project"
        project.mkdir(exist_ok=True)
        if contents.source:
            contents.source.rename(project / "src")
        open_modes(project)
        options += [
            read_only_mount(project, "/opt/project"),
            read_only_mount(overlay / layout.TOOL[1:], layout.TOOL),
        ]
        for name in contents.overlay.texts:
            if not name.startswith(layout.TOOL):
                options.append(read_only_mount(overlay / name[1:], name))

        options += [f"--env={name}={value}" for name, value in image_variables(plan.cell).items()]
        options.append(f"--workdir={layout.workdir(plan.cell)}")
        return [*options, f"--entrypoint={layout.ENTRYPOINT}"]

    def _packages(self, plan: Plan, wheels: Sequence[Package]) -> list[str]:
        venv = self.folder / "venv"
        options = [NO_SELINUX_LABEL, read_only_mount(venv, _VENV)]
        if plan.base.conda:
            opt = fetch_image_python(plan.base.conda, plan.target, self.fetcher)
            copy_tree(whole_tree(opt / "venv"), venv)
            options.append(read_only_mount(opt / "python", layout.CONDA_PYTHON))
        else:
            shutil.copytree(self._empty_venv(), venv, symlinks=True, copy_function=hard_link)
        open_modes(venv)
        large = link_wheels(wheels, plan.target, self.fetcher, venv, mounts=self.mounts_packages)
        for name, source in large.items():
            options.append(read_only_mount(source, f"{_VENV}/{name}"))
        return options

    def _empty_venv(self) -> Path:
        """Return the system layer's own environment, which is copied into the cache once."""
        cache = self.fetcher.cache
        folder = cache.root / "pythons" / sha256_json([_VENV, self.system.layers])
        with cache.lock(folder.name):
            if not has_folder(folder, cache):
                with cache.scratch() as scratch:
                    keep_folder(self.engine.copy_folder(self.system, _VENV, scratch), folder, cache)
        return folder

    def _toolkit(self, cached: Path, plan: Plan, packages: Sequence[str]) -> str:
        """Copy nvcc, and link torch's CUDA headers into it as an image's build does."""
        toolkit = self.folder / "cuda"
        copy_tree(whole_tree(cached), toolkit)
        open_modes(toolkit)
        script = (resources.SCRIPTS / "link-toolkit.py").read_text(encoding="utf-8")
        options = ["--network=none", "--user=0", *self.system.platform_options, *packages]
        options.append(read_only_mount(toolkit, layout.TOOLKIT).removesuffix(",readonly"))
        options.append(f"--entrypoint={plan.target.interpreter}")
        self.engine.output_of(options, self.system.id, "-I", "-B", "-c", script, layout.TOOLKIT)
        return read_only_mount(toolkit, layout.TOOLKIT)


def read_only_mount(source: Path, target: str) -> str:
    return f"--mount=type=bind,source={source},target={target},readonly"
