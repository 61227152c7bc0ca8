"""The steps of `run`: check the request, fill the working folder, and start the command."""

import shlex
import tempfile
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from buildtool.config.workspace import Workspace
from buildtool.core.cache import Cache
from buildtool.core.progress import say
from buildtool.errors import InputError
from buildtool.launch.devcontainer import has_devcontainer
from buildtool.launch.jupyter import jupyter_in
from buildtool.launch.lending import library_in
from buildtool.launch.live.links import linked
from buildtool.launch.live.view import live_folder, make_view
from buildtool.launch.place import InImage, InVenv
from buildtool.launch.run_command import RunOptions
from buildtool.launch.saving import warn_if_not_kept
from buildtool.launch.sizes import check_size
from buildtool.launch.sources import (
    filled,
    require_recipe,
    with_working_copy,
    working_copy_source,
    workspace_failures,
)
from buildtool.launch.staleness import Stale
from buildtool.launch.start import Start, make_workspace
from buildtool.model import layout
from buildtool.model.specs import TaskSpec
from buildtool.runtime.tasks.place import STATE
from buildtool.runtime.tasks.workdir import Source, WorkingFolder, make_ignored


def run(
    place: InImage | InVenv, options: RunOptions, working_copy: Path | None, root: Workspace
) -> int:
    """Run the command, and return its exit code. `root` is the workspace of the recipes."""
    cache = Cache()
    working_copy, source, workdir = _working_folder(place, options, working_copy, cache)
    # Before anything is written, since this refuses bad options.
    place.start(options, workdir)
    stale = _check_request(place, options, root, working_copy, has_source=bool(workdir))

    make_workspace(options.workspace)
    library = None
    with ExitStack() as stack:
        with workspace_failures(options.workspace):
            if place.has_old_runtime(cache):
                library = library_in(_state_folder(options))
            if options.jupyter_port:
                options = _with_jupyter(place, options)
            if options.live and isinstance(place, InImage):
                assert working_copy is not None
                options = _with_view(place, options, working_copy, stack)
        if source:
            folder = WorkingFolder(options.workspace, place.project, say)
            stack.enter_context(filled(folder, source))
        return place.start(options, workdir, library).run(root.root, stale)


def check_options(place: InImage | InVenv, options: RunOptions, working_copy: Path | None) -> None:
    """Refuse what `run` would refuse in the options alone."""
    if options.live:
        _live_copy(place, options, working_copy)
    elif working_copy:
        require_recipe(place.cell)
    place.start(options, None)


def dry_start(
    place: InImage | InVenv, options: RunOptions, working_copy: Path | None, root: Workspace
) -> Start:
    """Return the command, and write nothing."""
    working_copy, source, workdir = _working_folder(place, options, working_copy, Cache())
    has_source = bool(workdir)
    if source and not WorkingFolder(options.workspace, place.project, say).holds(source):
        say(f"note: a real run first copies the source to {workdir}, and works there")
        # Without that folder, the printed command still works as it is.
        if working_copy is None:
            workdir = None
    if isinstance(place, InImage) and place.subject.image is None:
        say(f"note: this command needs `{place.build_command}`; a real run mounts the packages")
    if options.live and place.cell and (place.cell.edits or place.cell.packages):
        say("note: a real run also mounts the recipe's edits and the source's packages")
    if options.jupyter_port and "jupyterlab" not in place.manifest().get("packages", ()):
        say("note: a real run also fetches and mounts JupyterLab, if the cell lacks it")
    start = place.start(options, workdir)
    _check_request(place, options, root, working_copy, has_source)
    return start


def _state_folder(options: RunOptions) -> Path:
    """Make and return the workspace's folder for buildtool's own files."""
    make_ignored(options.workspace / STATE)
    return options.workspace / STATE


def _with_jupyter(place: InImage | InVenv, options: RunOptions) -> RunOptions:
    """Fetch JupyterLab if the cell lacks it, and return the options that mount it."""
    packages = place.manifest()["packages"]
    if "jupyterlab" in packages:
        return options
    folder = jupyter_in(_state_folder(options), packages, *place.python_and_machine())
    return replace(options, lent_jupyter=folder)


def _with_view(place: InImage, options: RunOptions, copy: Path, stack: ExitStack) -> RunOptions:
    """Lay the recipe's edits and the image's extensions over a working copy until `stack` ends."""
    assert place.cell is not None
    draft = tempfile.TemporaryDirectory(prefix="live-", dir=_state_folder(options))
    folder = Path(stack.enter_context(draft))
    view = make_view(place.cell, place.engine, place.subject, copy, folder)
    stack.enter_context(linked(copy, view.links, keep=has_devcontainer(copy)))
    return replace(options, mounts=[*view.mounts, *options.mounts], python_path=view.python_path)


def _working_folder(
    place: InImage | InVenv, options: RunOptions, working_copy: Path | None, cache: Cache
) -> tuple[Path | None, Source | None, Path | None]:
    """Return the user's working copy, what fills the folder of the run, and that folder."""
    if options.live:
        copy = _live_copy(place, options, working_copy)
        return copy, None, copy
    source = _source(place, options, working_copy, cache)
    folder = WorkingFolder(options.workspace, place.project, say).path
    return working_copy, source, folder if source else None


def _live_copy(place: InImage | InVenv, options: RunOptions, given: Path | None) -> Path:
    """Return the working copy of --live, or refuse a run that could not use it as asked."""
    cell = place.cell
    copy = live_folder(cell, given, "--live", "--source FOLDER")
    assert cell is not None
    with_working_copy(cell, copy, "--live")
    if any(mount.target == layout.SOURCE for mount in options.mounts):
        raise InputError(
            f"--live and --mount both give {layout.SOURCE}", next_step="leave one of them out"
        )
    if isinstance(place, InVenv) and (cell.edits or cell.packages):
        raise InputError(
            "only a container can lay the recipe's `edits` and `packages` over a working copy",
            next_step=f"give --source {shlex.quote(str(copy))} in place of --live",
        )
    return copy


def _source(
    place: InImage | InVenv, options: RunOptions, working_copy: Path | None, cache: Cache
) -> Source | None:
    """Return what fills the working folder, or None if the run has no folder of that kind."""
    is_mounted = any(mount.target == layout.SOURCE for mount in options.mounts)
    if is_mounted and working_copy:
        raise InputError(
            f"--source and --mount both give {layout.SOURCE}", next_step="leave one of them out"
        )
    if is_mounted:
        return None
    if working_copy:
        return working_copy_source(place.cell, working_copy, cache)
    return place.own_source(cache)


def _check_request(
    place: InImage | InVenv,
    options: RunOptions,
    root: Workspace,
    working_copy: Path | None,
    has_source: bool,
) -> Stale | None:
    """Refuse what would not be done as asked, and warn of what may surprise."""
    stale = place.stale(root, own_source=bool(working_copy))
    if stale:
        say(str(stale))
    if options.jupyter_port or not options.words:
        return stale
    name, *arguments = options.words
    is_recipes_task = place.cell is not None and name in place.cell.tasks
    # It would be started as a program, and there are programs named `test`, `sort` and `sync`.
    if stale and is_recipes_task and name not in place.manifest()["tasks"]:
        raise InputError(
            f"{stale.name} has no task `{name}`: it was made before the recipe had one",
            next_step=stale.remedy,
        )
    if options.processes:
        # What runs is the task of the image, whatever the recipe says by now.
        known = place.manifest()["tasks"][name]
        fields = {key: value for key, value in known.items() if key in TaskSpec.model_fields}
        check_size(name, TaskSpec.model_validate(fields), arguments, 1, options.processes)
    if isinstance(place, InImage) and place.cell and name in place.cell.tasks:
        mounted = [mount.target for mount in options.mounts if not mount.read_only]
        fate = "so they are lost with the container"
        warn_if_not_kept(name, place.cell.tasks[name], arguments, has_source, mounted, fate)
    return stale
