"""Where `run` takes the files of the working folder from, and filling that folder on this host."""

import errno
import io
import shlex
import tarfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from buildtool.clients.engine import Engine
from buildtool.config.select import with_sources
from buildtool.core.cache import Cache
from buildtool.errors import HostError, InputError
from buildtool.fetch.sources import source_checksum, write_source
from buildtool.fetch.wheels import Fetcher
from buildtool.model import layout
from buildtool.model.cell import Cell
from buildtool.model.image import Image
from buildtool.model.run_steps import refuse_steps
from buildtool.runtime.tasks.place import WORKDIRS, Refusal
from buildtool.runtime.tasks.workdir import Source, WorkingFolder


def image_source(engine: Engine, image: Image, cache: Cache) -> Source | None:
    """Return the source inside an image, or None if it has none."""
    if image.config.get("WorkingDir") != layout.SOURCE:
        return None

    @contextmanager
    def copy() -> Iterator[Path]:
        with cache.in_use(), cache.scratch() as scratch:
            yield engine.copy_folder(image, layout.SOURCE, scratch)

    return Source(origin=image.name, identity=image.key, open=copy)


def working_copy_source(cell: Cell | None, folder: Path, cache: Cache) -> Source:
    """Return the user's working copy, with the recipe's edits."""
    local = with_working_copy(require_recipe(cell), folder)

    @contextmanager
    def copy() -> Iterator[Path]:
        with cache.in_use(), cache.scratch() as scratch:
            write_source(local, Fetcher(cache), scratch / "src")
            yield scratch / "src"

    return Source(origin=str(folder), identity=str(source_checksum(local)), open=copy)


def require_recipe(cell: Cell | None) -> Cell:
    if cell is None:
        raise InputError(
            "--source needs the recipe, for its edits",
            next_step="run it in the project's workspace, or give --matrix",
        )
    return cell


def with_working_copy(cell: Cell, folder: Path, option: str = "--source") -> Cell:
    """Return the cell with the user's folder as its source. A working folder is refused."""
    for path in (folder.resolve(), *folder.resolve().parents):
        if path.name == WORKDIRS and (path / ".records").is_dir():
            raise InputError(
                f"{option}: {folder} is a working folder, with the results of earlier runs",
                next_step="give your own checkout; edits made in this folder run without --source",
            )
    local = with_sources([cell], {cell.project: folder})[0]
    # The working copy would take the place of whatever the steps wrote into the image's source.
    build = f"buildtool build {cell.id} --source {shlex.quote(f'{cell.project}={folder}')}"
    advice = f"run `{build}`, and give that image to --image in place of {option}"
    if option == "--devcontainer":
        advice = f"take the steps out, or work in `buildtool run {cell.id}`"
    refuse_steps(cell, option, advice)
    return local


def packed(snapshot: Path) -> bytes:
    """Return a folder of source files as a compressed archive, which a job unpacks itself."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        archive.add(snapshot, arcname=".")
    return buffer.getvalue()


@contextmanager
def filled(folder: WorkingFolder, source: Source) -> Iterator[Path]:
    """Fill a working folder and hold it, with its failures turned into the host's errors."""
    with ExitStack() as stack:
        try:
            with workspace_failures(folder.path.parents[1]):
                stack.enter_context(folder.use(source))
        except Refusal as refusal:
            raise HostError(refusal.problem, next_step=refusal.next_step) from refusal
        yield folder.path


@contextmanager
def workspace_failures(workspace: Path) -> Iterator[None]:
    """Blame the workspace for a full disk, if it is the one that is full."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        names = [Path(name) for name in (error.filename, error.filename2) if name]
        if names and not any(name.is_relative_to(workspace) for name in names):
            raise
        raise HostError(
            f"not enough disk space for the workspace {workspace}",
            detail="none of your files there has been lost",
            next_step="free some space, or give --workspace a folder on a larger disk",
        ) from error
