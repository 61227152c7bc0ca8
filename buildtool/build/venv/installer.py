"""Installing a plan as a virtual environment."""

import glob
import os
import platform
import shutil
from collections.abc import Collection
from contextlib import ExitStack
from pathlib import Path

from buildtool.build.overlay import Overlay, make_overlay
from buildtool.build.prepare import prepare
from buildtool.build.venv.placing import put_in_place, require_usable, warn_of_system_packages
from buildtool.build.venv.python import make_empty_venv, make_venv_with_python
from buildtool.build.venv.record import damaged_files, read_record, write_record
from buildtool.build.venv.update import update_in_place
from buildtool.build.venv.writer import VenvWriter, inputs_checksum
from buildtool.clients.uv import MACHINES, run_uv
from buildtool.core import programs
from buildtool.core.cache import Cache
from buildtool.core.files import ignored_folder
from buildtool.core.os_errors import writing_to
from buildtool.core.progress import say
from buildtool.errors import HostError, InputError
from buildtool.fetch.wheels import Fetcher
from buildtool.lock.devel import expects_compiler
from buildtool.model.cell import DEVEL
from buildtool.model.plan import Plan
from buildtool.model.run_steps import refuse_steps
from buildtool.model.target import Target
from buildtool.model.venv import PROJECT, Venv


def install(
    plan: Plan,
    folder: Path,
    fetcher: Fetcher,
    python: str | None = None,
    cache_from: str | None = None,
) -> Venv:
    """Install the plan into `folder`, or update the environment that is there."""
    overlay = make_overlay(plan)
    _require_installable(plan, folder)
    if plan.target.stack.backend == "cuda" and expects_compiler(plan):
        say(
            f"warning: {plan.cell.id} compiles at run time, and an environment has no nvcc, so it "
            f"will use this host's: CUDA_HOME or PATH must lead to CUDA {plan.target.stack.toolkit}"
        )

    def write(workdir: Path) -> dict[str, str]:
        if cache_from is not None:
            _take_kernels(plan, cache_from, fetcher)
        target = plan.target
        if plan.base.conda and not python:
            make_venv_with_python(plan, folder, workdir, fetcher)
        else:
            default = target.interpreter if target.is_vendor else None
            offline = fetcher.access.offline
            make_empty_venv(target.name, target.stack.python, workdir, python or default, offline)
        return _fill(plan, overlay, folder, workdir, fetcher)

    inputs = None if python else inputs_checksum(plan, overlay)
    venv = put_in_place(folder, plan.cell.id, inputs, fetcher.cache, write)
    warn_of_system_packages(plan.cell.system)
    return venv


def _fill(
    plan: Plan, overlay: Overlay, folder: Path, workdir: Path, fetcher: Fetcher
) -> dict[str, str]:
    """Write the plan's contents into `workdir`, and return the fingerprint of each file."""
    with ExitStack() as stack:
        writer = VenvWriter(plan.target, folder, workdir, fetcher.cache, stack)
        # Inside the environment, so that the source gets to its place by a rename.
        copies = workdir / ".contents"
        contents = prepare(plan, fetcher, copies, overlay=overlay, hooks=writer.hooks)
        return writer.write(contents)


def _take_kernels(plan: Plan, registry: str, fetcher: Fetcher) -> None:
    # Imported here: most installs ask no registry, and httpx is slow to import.
    from buildtool.clients.registry.address import Address
    from buildtool.clients.registry.cache import RegistryCache
    from buildtool.clients.registry.client import Registry
    from buildtool.wheels.sharing import take_kernels

    fetcher.shared = RegistryCache(Registry(Address.parse(registry)), fetcher.cache)
    take_kernels(plan, fetcher.shared)


def require_no_image_parts(parts: Collection[str]) -> None:
    if DEVEL in parts or "ssh" in parts:
        raise InputError(
            "the parts `devel` and `ssh` are for images", next_step="leave them out of --with"
        )


def _require_installable(plan: Plan, folder: Path) -> None:
    """Fail if this host, or this folder, cannot hold the plan's environment."""
    target = plan.target
    advice = f"make an image with `buildtool build {plan.cell.id}`, or take the steps out"
    refuse_steps(plan.cell, "`install`", advice)
    require_usable(folder, plan.cell.id, target.stack.platform)
    chosen = set(plan.cell.chosen)
    if plan.cell.devel:
        # The recipe needs some nvcc, and the host's will do.
        chosen.discard(DEVEL)
    require_no_image_parts(chosen)
    if target.is_vendor and not Path(target.interpreter).exists():
        raise HostError(
            f"{target.name} takes torch from its vendor's image, and this is not that image",
            next_step=f"install it in a container of {target.stack.base}",
        )
