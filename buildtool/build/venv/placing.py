"""Putting an environment in its folder: it is made and audited beside it, and then moved in."""

import glob
import os
import platform
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

from buildtool.build.venv.record import damaged_files, read_record, write_record
from buildtool.build.venv.update import update_in_place
from buildtool.clients.uv import MACHINES
from buildtool.core import programs
from buildtool.core.cache import Cache
from buildtool.core.os_errors import writing_to
from buildtool.core.progress import say
from buildtool.errors import HostError, InputError
from buildtool.model.venv import PROJECT, Venv

# The environment's path goes into the first line of its scripts, whose length Linux limits.
_LONGEST_PATH = 200


def require_usable(folder: Path, cell_id: str, cells_platform: str) -> None:
    """Fail if this host, or this folder, cannot hold the cell's environment."""
    if (platform.system(), platform.machine()) != ("Linux", MACHINES.get(cells_platform)):
        raise HostError(
            f"{cell_id} is for {cells_platform}, which this host is not",
            next_step="install it on the GPU's host",
        )
    if not str(folder).isprintable() or ":" in str(folder) or len(bytes(folder)) > _LONGEST_PATH:
        raise InputError(
            f"{str(folder)!r} cannot be put on PATH or in a script's first line",
            next_step="choose a folder with a shorter path, and no colon in it",
        )
    if folder in (Path.cwd(), *Path.cwd().parents) or os.path.ismount(folder):
        raise InputError(
            f"{folder} is a mount point or holds the current folder, so it cannot be replaced",
            next_step=f"give a folder inside it, such as {folder / cell_id.partition(':')[0]}",
        )


def put_in_place(
    folder: Path,
    cell_id: str,
    inputs: str | None,
    cache: Cache,
    write: Callable[[Path], dict[str, str]],
) -> Venv:
    """Make or update the environment, unless it is whole and was made from these `inputs`.

    `write` fills the draft that it is given, and returns the fingerprint of each file.
    """
    with cache.lock(str(folder), f"another install into {folder}"):
        workdir = folder.with_name(f".{folder.name}.part")
        # A killed install may have left it.
        shutil.rmtree(workdir, ignore_errors=True)
        old = Venv.read(folder)
        if old and inputs and _is_up_to_date(old, inputs):
            say(f"{folder} is up to date")
            old.remember(cache)
            return old
        if not old and read_record(folder):
            # Its manifest is damaged, but the record says which files are ours.
            installed = {"project": str(folder / PROJECT)}
            old = Venv(folder=folder, manifest={"cell": cell_id, "installed": installed})
        if folder.exists() and not old and any(folder.iterdir()):
            raise InputError(
                f"{folder} holds other files", next_step="give a new or an empty folder to --into"
            )
        try:
            with writing_to(folder):
                files = write(workdir)
                if old:
                    update_in_place(old, workdir, files)
                else:
                    write_record(workdir, {name: [text] for name, text in files.items()})
                    workdir.replace(folder)
        finally:
            shutil.rmtree(workdir, ignore_errors=True)
    for stranded in folder.parent.glob(f".{glob.escape(folder.name)}.old-*"):
        say(f"warning: an interrupted install left {stranded}, which may hold files of yours")
    venv = Venv.require(folder, cell_id)
    venv.remember(cache)
    return venv


def _is_up_to_date(old: Venv, inputs: str) -> bool:
    record = read_record(old.folder)
    if record is None or old.has_moved or old.manifest["installed"].get("inputs") != inputs:
        return False
    damaged = damaged_files(old.folder, record)
    if not (old.folder / "bin" / "python").exists():
        damaged.append("bin/python")
    if damaged:
        more = f" and {len(damaged) - 1} more" if len(damaged) > 1 else ""
        say(f"{old.folder} is damaged: {damaged[0]}{more} changed or went missing")
    return not damaged


def warn_of_system_packages(packages: Sequence[str]) -> None:
    """Name those of a recipe's system packages that this host is not known to have."""
    missing = [name.partition("=")[0] for name in packages]
    if missing and shutil.which("dpkg-query"):
        command = ["dpkg-query", "--show", "--showformat=${db:Status-Status} ${Package}\n"]
        found = programs.run([*command, "--", *missing]).stdout.splitlines()
        missing = [name for name in missing if f"installed {name}" not in found]
    if missing:
        say(f"warning: an image would have the system packages {', '.join(missing)}; install them")
