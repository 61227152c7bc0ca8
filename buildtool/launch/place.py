"""Choosing where a run happens: in an image, or in an installed environment."""

import json
import os
import platform
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from buildtool.clients.engine import Engine, find_engine
from buildtool.clients.engine.discover import NoEngineError, engine_is_demanded, no_engine_note
from buildtool.clients.host.gpus import Host
from buildtool.clients.uv import MACHINES
from buildtool.config.select import Selection, select_one
from buildtool.config.workspace import Workspace
from buildtool.core.cache import Cache
from buildtool.core.progress import say
from buildtool.errors import HostError, InputError
from buildtool.launch.container import EngineMode
from buildtool.launch.lending import image_is_old, venv_is_old
from buildtool.launch.run_command import RunOptions, Start, in_container, in_venv
from buildtool.launch.sources import image_source
from buildtool.launch.staleness import Stale, build_command, installed_form, is_current, stale_venv
from buildtool.launch.subject import Subject, find_subject
from buildtool.model import layout
from buildtool.model.cell import Cell
from buildtool.model.venv import PROJECT, Venv, remembered
from buildtool.runtime.tasks.workdir import Source


@dataclass(frozen=True)
class InVenv:
    """A run in an installed environment. `cell` is None if the workspace does not have it."""

    cell: Cell | None
    venv: Venv

    @property
    def project(self) -> str:
        return self.venv.cell.partition(":")[0]

    def start(self, wish: RunOptions, source: Path | None, library: Path | None = None) -> Start:
        return in_venv(wish, self.venv, source, library)

    def own_source(self, cache: Cache) -> Source | None:
        if not self.venv.manifest["has_source"]:
            return None
        return Source.of_folder(self.venv.folder / PROJECT / "src")

    def has_old_runtime(self, cache: Cache) -> bool:
        return venv_is_old(self.venv)

    def python_and_machine(self) -> tuple[str, str]:
        library = next((self.venv.folder / "lib").glob("python3.*"))
        return library.name.removeprefix("python"), platform.machine()

    def manifest(self) -> Mapping[str, Any]:
        return self.venv.manifest

    def stale(self, workspace: Workspace, own_source: bool) -> Stale | None:
        # A published image's packages owe nothing to a recipe here that has the same name.
        if self.cell is None or self.venv.origin:
            return None
        return stale_venv(self.venv, self.cell, workspace, own_source)


@dataclass(frozen=True)
class InImage:
    """A run in a container. `cell` is None for a pulled image that the workspace lacks."""

    cell: Cell | None
    subject: Subject
    engine: Engine
    manner: EngineMode

    @property
    def project(self) -> str:
        return self.subject.id.partition(":")[0]

    def start(self, wish: RunOptions, source: Path | None, library: Path | None = None) -> Start:
        return in_container(wish, self.subject, self.engine, self.manner, source, library)

    def own_source(self, cache: Cache) -> Source | None:
        if self.subject.image is None:
            return None
        return image_source(self.engine, self.subject.image, cache)

    def has_old_runtime(self, cache: Cache) -> bool:
        image = self.subject.image
        return image is not None and image_is_old(self.engine, image, cache)

    def python_and_machine(self) -> tuple[str, str]:
        image = self.subject.image
        assert image is not None
        return image.labels["buildtool.python"], MACHINES[image.platform]

    @property
    def build_command(self) -> str:
        return build_command(self.cell) if self.cell else f"buildtool build {self.subject.id}"

    def manifest(self) -> Mapping[str, Any]:
        """Return the image's manifest. A dry run may have no image, and gets the recipe's tasks."""
        if self.subject.image:
            return dict(json.loads(self.engine.read_text(self.subject.image, layout.MANIFEST)))
        tasks = self.cell.tasks if self.cell else {}
        return {"tasks": {name: task.model_dump(mode="json") for name, task in tasks.items()}}

    def stale(self, workspace: Workspace, own_source: bool) -> Stale | None:
        cell, image = self.cell, self.subject.image
        if cell is None or image is None:
            return None
        plan = image.labels.get(layout.PLAN_LABEL)
        base = image.labels.get(layout.SYSTEM_BASE_LABEL)
        read_manifest = self.manifest if own_source else None
        if is_current(cell, workspace, plan, base, read_manifest):
            return None
        return Stale(image.name, self.build_command)


def choose_place(
    workspace: Workspace,
    selection: Selection,
    host: Host | None,
    *,
    venv: Path | None,
    engine: str | None,
    image: str | None,
    dry_run: bool,
) -> InVenv | InImage:
    """Return the environment or the image to run in.

    With no engine, the cell's last installed environment is used. A dry run needs neither.
    A cell of the workspace may have no image yet.
    """
    (wanted,) = selection.ids
    if venv and (engine or image):
        raise InputError("--venv starts no container", next_step="leave out --engine and --image")
    if venv:
        return _in_venv(Venv.require(venv, wanted), workspace, selection)

    try:
        found_engine = find_engine(engine)
    except NoEngineError as error:
        found_engine = None
        last_installed = remembered(wanted, Cache())
        wants_container = engine or image or engine_is_demanded()
        if last_installed and not wants_container:
            say(f"{no_engine_note()}, so this runs in {last_installed.folder}")
            return _in_venv(last_installed, workspace, selection)
        if not dry_run:
            instead = f"`buildtool install {wanted} --into DIR`"
            if last_installed:
                instead = f"run it with --venv {shlex.quote(str(last_installed.folder))}"
            raise HostError(
                error.message,
                detail=error.detail,
                next_step=f"start Docker or Podman; or {instead}",
            ) from error

    if image:
        subject = Subject.of_cell(select_one(workspace, selection), found_engine, image)
    else:
        subject = find_subject(workspace, selection, host, found_engine)
    if subject.image is None and image and not dry_run:
        raise HostError(
            f"there is no local image {subject.name}",
            next_step=f"`buildtool build {subject.id}`, or `buildtool pull` it",
        )
    return _in_image(subject, found_engine, engine)


def in_cells_image(cell: Cell, engine: str | None) -> InImage:
    """Return the place of a cell's image, whether or not that or an engine exists yet."""
    try:
        found = find_engine(engine)
    except NoEngineError:
        found = None
    return _in_image(Subject.of_cell(cell, found), found, engine)


def _in_image(subject: Subject, found: Engine | None, engine: str | None) -> InImage:
    if found:
        return InImage(subject.cell, subject, found, EngineMode.of(found))
    assumed = _assumed_engine(engine)
    return InImage(subject.cell, subject, assumed, EngineMode(rootless=assumed.rootless))


def _in_venv(venv: Venv, workspace: Workspace, selection: Selection) -> InVenv:
    if selection.with_parts or selection.without_parts:
        raise InputError(
            f"{venv.folder} has the parts that it was installed with",
            next_step="give --with and --without to `buildtool install`",
        )
    for cell in workspace.all_cells:
        if cell.id == venv.cell:
            return InVenv(installed_form(venv, cell, workspace), venv)
    return InVenv(None, venv)


def _assumed_engine(name: str | None) -> Engine:
    """Return the engine whose command a dry run prints when none answers."""
    is_podman = "podman" in (name or os.environ.get("BUILDTOOL_ENGINE", ""))
    kind: Literal["docker", "podman"] = "podman" if is_podman else "docker"
    rootless = is_podman and os.getuid() != 0
    return Engine(kind=kind, program=Path(kind), version="", storage=Path(), rootless=rootless)
