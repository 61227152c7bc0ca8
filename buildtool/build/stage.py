"""Staging build contexts: folders that a plain `docker build` builds without the network."""

import shutil
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from buildtool.build.contents import Contents
from buildtool.build.grouping import LARGE, halves
from buildtool.build.mounts import pin_mounts
from buildtool.build.overlaps import Overlap, find_overlaps, warn_of_overlaps
from buildtool.build.overlay import Overlay, make_overlay
from buildtool.build.prepare import copy_project
from buildtool.build.render import base_dockerfile, cell_dockerfile
from buildtool.config.workspace import generated_folder
from buildtool.core import resources
from buildtool.core.cache import Cache, link_or_copy
from buildtool.core.files import ignored_folder
from buildtool.core.trees import copy_tree, open_modes, whole_tree
from buildtool.errors import CheckError, InputError
from buildtool.fetch.python import fetch_image_python
from buildtool.fetch.toolkit import fetch_toolkit
from buildtool.fetch.wheels import Fetcher
from buildtool.formats.pylock import dump_lock
from buildtool.formats.wheel_layout import Scheme, errors_from, lay_out, write_file
from buildtool.formats.zips import read_entries
from buildtool.model import run_steps
from buildtool.model.lock import Lock, Package
from buildtool.model.plan import Plan
from buildtool.model.target import Target
from buildtool.wheels.compiled import require_compiled
from buildtool.wheels.folders import source_wheels
from buildtool.wheels.sdists import fetch_wheels, installable_wheels

SYSTEM_SCRIPT = resources.SCRIPTS / "install-packages.sh"
VENDOR_SCRIPT = resources.SCRIPTS / "adopt-vendor.py"
LAUNCHERS_SCRIPT = resources.RUNTIME / "launchers.py"
_TOOLKIT_SCRIPT = resources.SCRIPTS / "link-toolkit.py"
_STEP_SCRIPT = resources.SCRIPTS / run_steps.SCRIPT
# Marks an exported context, which a later export may replace.
_MARK = ".buildtool-context"


def stage_contents(contents: Contents, cache: Cache) -> None:
    """Make the folder of the contents, which has the source and the overlay, a cell's context."""
    plan = contents.plan
    folder = contents.folder
    stage_scripts(cell_dockerfile(plan.cell), folder)
    _write_wheels(plan, [*plan.base.tools, *contents.own_wheels], cache, folder)
    _write_source_wheels(plan, contents.source_wheels, cache, folder)
    _write_winners(plan, contents.own_wheels, contents.overlaps, cache, folder)
    if contents.toolkit:
        _write_toolkit(contents.toolkit(), folder)


def stage_scripts(dockerfile: str, folder: Path) -> None:
    """Stage a Dockerfile with its scripts, which is enough for the steps that install no wheels."""
    (folder / "setup").mkdir(parents=True, exist_ok=True)
    (folder / "Dockerfile").write_text(dockerfile, encoding="utf-8")
    for script in (SYSTEM_SCRIPT, VENDOR_SCRIPT, _TOOLKIT_SCRIPT, _STEP_SCRIPT):
        shutil.copyfile(script, folder / "setup" / script.name)
    pin_mounts(folder)


def stage_base(plan: Plan, fetcher: Fetcher, folder: Path, *, in_halves: bool = False) -> None:
    """Stage the whole context of the plan's base image.

    With `in_halves`, its Dockerfile installs the wheels in two steps, which make two layers.
    """
    stage_scripts(base_dockerfile(plan.target), folder)
    if plan.base.conda:
        python = fetch_image_python(plan.base.conda, plan.target, fetcher)
        copy_tree(whole_tree(python), folder / "python")
        open_modes(folder / "python")
    if not plan.target.is_vendor:
        wheels = stage_wheels(plan, plan.base.packages, fetcher, folder)
        if in_halves:
            locks = {f"pylock.{n}.toml": half for n, half in enumerate(halves(wheels), start=1)}
            for name, half in locks.items():
                _write_lock(plan, half, folder / "install" / name)
            stage_scripts(base_dockerfile(plan.target, locks=list(locks)), folder)


def stage_project(plan: Plan, overlay: Overlay, fetcher: Fetcher, folder: Path) -> None:
    """Stage a cell's Dockerfile, source and overlay."""
    stage_scripts(cell_dockerfile(plan.cell), folder)
    copy_project(plan, overlay, fetcher, folder)


def stage_packages(plan: Plan, fetcher: Fetcher, folder: Path) -> None:
    """Fetch and stage a cell's wheels and toolkit, unaudited. Its kernels must be compiled."""
    kernels = [require_compiled(one, plan.cell.id, fetcher.cache) for one in plan.compilations]
    wheels = stage_wheels(plan, [*plan.fetched, *kernels], fetcher, folder)
    from_source = source_wheels(plan, folder / "source", fetcher, None, None)
    _write_source_wheels(plan, from_source, fetcher.cache, folder)
    fetcher.fetch(small_base_wheels(plan), plan.target)
    overlaps = find_overlaps(plan.base.packages, wheels, fetcher.cache)
    warn_of_overlaps(overlaps)
    _write_winners(plan, wheels, overlaps, fetcher.cache, folder)
    if plan.cell.has_toolkit:
        stage_toolkit(plan.target, fetcher, folder)


def stage_toolkit(target: Target, fetcher: Fetcher, folder: Path) -> None:
    _write_toolkit(fetch_toolkit(target, fetcher), folder)


def stage_wheels(
    plan: Plan, packages: Sequence[Package], fetcher: Fetcher, folder: Path
) -> list[Package]:
    """Fetch the packages, stage them with their installer, and return them as wheels."""
    installer, *wheels = fetch_wheels([*plan.base.tools, *packages], plan.target, fetcher)
    _write_wheels(plan, [installer, *wheels], fetcher.cache, folder)
    return wheels


def small_base_wheels(plan: Plan) -> list[Package]:
    """Return the base's wheels that can win a path from a cell's. The large ones always lose."""
    return [wheel for wheel in plan.base.packages if 0 < wheel.size < LARGE]


def _write_toolkit(toolkit: Path, folder: Path) -> None:
    copy_tree(whole_tree(toolkit), folder / "toolkit")
    open_modes(folder / "toolkit")


def launchers_script(python: str) -> bytes:
    """Return the script as this version of Python can run it.

    Python 3.8 cannot evaluate its annotations. The file itself cannot defer them, because its bytes
    are part of the key of every base image.
    """
    script = LAUNCHERS_SCRIPT.read_bytes()
    if python == "3.8":
        return b"from __future__ import annotations\n" + script
    return script


def _write_source_wheels(plan: Plan, wheels: Sequence[Package], cache: Cache, folder: Path) -> None:
    if wheels:
        _write_wheels(plan, [*plan.base.tools, *wheels], cache, folder, "packages")


def _write_wheels(
    plan: Plan, cached: Sequence[Package], cache: Cache, folder: Path, name: str = "install"
) -> None:
    """Write the folder `name` from cached wheels, the first of which is the installer's."""
    installer, *wheels = cached
    install = folder / name
    (install / "wheels").mkdir(parents=True)
    for wheel in wheels:
        link_or_copy(cache.blob(wheel.sha256), install / "wheels" / wheel.filename)
    _write_lock(plan, wheels, install / "pylock.toml")
    _extract_installer(cache.blob(installer.sha256), install / installer.name)
    (install / "launchers.py").write_bytes(launchers_script(plan.target.stack.python))
    # Modes are part of the engine's cache key, so the umask must not decide them.
    for path in (install, install / "wheels"):
        path.chmod(0o755)
    for path in (install / "launchers.py", *(install / "wheels").iterdir()):
        path.chmod(0o444)
    pin_mounts(folder)


def _write_lock(plan: Plan, wheels: Sequence[Package], path: Path) -> None:
    # No checksum of the inputs: a changed recipe with the same wheels must reuse the layer.
    pins = tuple(replace(wheel, url=None, kernel=False, parts=()) for wheel in wheels)
    lock = Lock(inputs="", python=plan.target.stack.python, packages=pins)
    path.write_text(dump_lock(lock), encoding="utf-8")
    path.chmod(0o444)


def _write_winners(
    plan: Plan, own: Sequence[Package], overlaps: Sequence[Overlap], cache: Cache, folder: Path
) -> None:
    """Write the winning file of each path that wheels share. uv keeps whichever it wrote last."""
    scheme = Scheme(interpreter=plan.target.interpreter, python=plan.target.stack.python)
    roots = {"site": scheme.site, "prefix": scheme.prefix}
    by_name = {wheel.name: wheel for wheel in (*plan.base.packages, *own)}
    shared = folder / "install" / "shared"
    for overlap in overlaps:
        wheel = by_name[overlap.winner]
        with cache.blob(wheel.sha256).open("rb") as stream, errors_from(wheel, cache):
            files = lay_out(wheel.name, read_entries(stream), scheme)
            for path in overlap.paths:
                root, _, name = path.partition("/")
                write_file(shared / path, files[f"{roots[root]}/{name}"])
    open_modes(shared)
    pin_mounts(folder)


def _extract_installer(wheel: Path, program: Path) -> None:
    with zipfile.ZipFile(wheel) as archive:
        names = [n for n in archive.namelist() if n.endswith(f".data/scripts/{program.name}")]
        if not names:
            raise CheckError(
                f"the locked wheel of {program.name} holds no program",
                next_step="buildtool lock --upgrade",
            )
        with archive.open(names[0]) as source, program.open("wb") as copy:
            shutil.copyfileobj(source, copy)
    program.chmod(0o755)


def export_contexts(plan: Plan, fetcher: Fetcher, out: Path) -> tuple[Path, Path]:
    """Stage the base's and the cell's contexts under `out`, and return their folders.

    An earlier export is replaced only once both are complete.
    """
    base_folder = out / generated_folder(plan.target).relative_to("images")
    cell_folder = out / generated_folder(plan.cell).relative_to("images")
    drafts = {}
    for folder in (base_folder, cell_folder):
        if folder.exists() and not (folder / _MARK).exists():
            raise InputError(
                f"{folder} exists and is not a staged context", next_step="choose another --out"
            )
        drafts[folder] = folder.with_name(f".{folder.name}.part")
    try:
        for draft in drafts.values():
            shutil.rmtree(draft, ignore_errors=True)
            ignored_folder(draft)
        # The project first, so that a bad edit fails before a long download.
        stage_project(plan, make_overlay(plan), fetcher, drafts[cell_folder])
        stage_packages(plan, fetcher, drafts[cell_folder])
        stage_base(plan, fetcher, drafts[base_folder])
        # Nothing checks these files after the export, so hash them all now.
        staged = [*plan.base.tools, *plan.base.packages, *installable_wheels(plan, fetcher)]
        fetcher.require_undamaged(staged, thorough=True)
        for folder, draft in drafts.items():
            (draft / _MARK).touch()
            shutil.rmtree(folder, ignore_errors=True)
            draft.rename(folder)
    finally:
        for draft in drafts.values():
            shutil.rmtree(draft, ignore_errors=True)
    return base_folder, cell_folder
