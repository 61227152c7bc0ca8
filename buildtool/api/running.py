"""Start a task, a command or a shell on this host."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from buildtool.api.arguments import (
    StrPath,
    absolute,
    as_tuple,
    optional_path,
    refuse_beside,
    require_at_least,
    working_copy,
)
from buildtool.api.session import Session
from buildtool.clients.host.gpus import host_if_any
from buildtool.config.select import Selection
from buildtool.core.progress import warn
from buildtool.errors import InputError
from buildtool.launch import running
from buildtool.launch.place import InVenv, choose_place
from buildtool.launch.run_command import RunOptions
from buildtool.launch.user_inputs import Mount, read_variables


@dataclass(frozen=True, kw_only=True)
class RunResult:
    """Holds the command's exit code. A dry run has 0 there, and the `command` it would run."""

    exit_code: int
    command: tuple[str, ...] | None = None


def run(
    session: Session,
    cell: str,
    command: Sequence[str] = (),
    *,
    folder: StrPath = "workspace",
    data: StrPath | None = None,
    mounts: Sequence[str] = (),
    env: Sequence[str] = (),
    env_files: Sequence[StrPath] = (),
    source: StrPath | None = None,
    processes: int | None = None,
    resume: bool = False,
    jupyter_port: int | None = None,
    network: str | None = None,
    gpus: Sequence[str] = (),
    driver: str | None = None,
    use_gpu: bool = True,
    image: str | None = None,
    venv: StrPath | None = None,
    with_parts: Sequence[str] = (),
    without_parts: Sequence[str] = (),
    dry_run: bool = False,
    live: bool = False,
    registry: str | None = None,
) -> RunResult:
    """Run a task with its arguments, any other command, or a shell, and wait for it to end.

    `folder` becomes /workspace. `mounts` are written DIR[:PATH][:ro], and `env` NAME[=VALUE].
    A cell that has no image runs with its packages mounted from the cache. With `registry`, the
    published image that suits this host does, whatever the workspace holds.
    `live` works in the working copy itself, which is `source` or else the recipe's folder.
    The command writes to this process's standard output and error, and gets its signals.
    """
    require_at_least("--processes", processes, 1)
    require_at_least("--port", jupyter_port, 1)
    source_folder = working_copy(source)
    if registry is not None:
        refuse_beside(
            "--registry",
            {"--image": image, "--venv": venv, "--with": with_parts, "--without": without_parts},
        )
        refuse_beside("--registry", {"--wheelhouse": session.wheelhouses})
        if dry_run:
            raise InputError(
                "--registry mounts files that only a real run unpacks, so it has no --dry-run",
                next_step="`buildtool pull --dry-run` says which image it would run",
            )
    if not dry_run and threading.current_thread() is not threading.main_thread():
        raise InputError(
            "`run` passes signals on to the command, which only the main thread can do",
            next_step="call it from the main thread, or from another process",
        )

    with session.active():
        workspace = session.load_workspace()
        host = host_if_any(workspace.catalog, as_tuple(gpus), driver) if use_gpu else None
        options = RunOptions(
            words=as_tuple(command),
            workspace=absolute(folder),
            data=optional_path(data),
            mounts=[Mount.parse(text, "--mount", Path.cwd()) for text in as_tuple(mounts)],
            variables=read_variables([Path(file) for file in as_tuple(env_files)], as_tuple(env)),
            processes=processes,
            resume=resume,
            jupyter_port=jupyter_port,
            network=network,
            use_gpu=use_gpu,
            gpu_is_known=host is not None,
            live=live,
        )
        if registry is not None:
            from buildtool.api.from_registry import run_published

            _warn_if_on_cpu(options)
            code = run_published(session, registry, cell, host, options, source_folder, workspace)
            return RunResult(exit_code=code)

        selection = Selection(
            ids=[cell], with_parts=as_tuple(with_parts), without_parts=as_tuple(without_parts)
        )
        place = choose_place(
            workspace,
            selection,
            host,
            venv=optional_path(venv),
            engine=session.engine,
            image=image,
            dry_run=dry_run,
        )
        _warn_if_on_cpu(options)
        if dry_run:
            start = running.dry_start(place, options, source_folder, workspace)
            return RunResult(exit_code=0, command=tuple(start.command))
        if isinstance(place, InVenv) or place.subject.image:
            return RunResult(exit_code=running.run(place, options, source_folder, workspace))
        # Imported here, since a run that has its image must start quickly.
        from buildtool.api.unbuilt import run_unbuilt

        return RunResult(exit_code=run_unbuilt(session, place, options, source_folder, workspace))


def _warn_if_on_cpu(options: RunOptions) -> None:
    if options.use_gpu and not options.gpu_is_known:
        warn("warning: no GPU was found, so this runs on the CPU")
