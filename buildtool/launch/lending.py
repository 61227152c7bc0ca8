"""Lending this release's `buildtool-task` to an image or an environment that has an older one."""

import secrets
import shutil
from contextlib import suppress
from pathlib import Path

from buildtool.build.overlay import runtime_files
from buildtool.clients.engine import Engine
from buildtool.core.cache import Cache
from buildtool.core.records import RecordFormat
from buildtool.core.trees import copy_tree, tree_checksum
from buildtool.model import layout
from buildtool.model.image import Image
from buildtool.model.venv import TOOL, Venv

LIBRARY = f"{layout.TOOL}/lib"
# A runtime without this file drops early signals, and resumes whatever its glob finds.
_NEWER_FILE = f"{layout.RUNTIME}/tasks/resuming.py"
_IS_OLD = RecordFormat[bool](
    version=1, encode=lambda is_old: {"old": is_old}, decode=lambda fields: bool(fields["old"])
)


def write_library(folder: Path) -> None:
    """Copy this release's runtime into a folder, laid out as in an image."""
    copy_tree(runtime_files(), folder)
    # The programs of the oldest images start the packages by these names.
    for package in layout.RUNTIME_PACKAGES:
        text = f"from {layout.RUNTIME}.{package}.cli import main\n\nraise SystemExit(main())\n"
        (folder / f"buildtool_{package}.py").write_text(text, encoding="utf-8")


def library_in(parent: Path) -> Path:
    """Return a folder with this release's runtime, which is written if it is not there."""
    library = parent / f"lib-{tree_checksum(runtime_files())[:16]}"
    if library.is_dir():
        return library
    draft = parent / f"draft-{secrets.token_hex(4)}"
    try:
        write_library(draft)
        draft.rename(library)
    except OSError:
        # Another run may have been quicker.
        if not library.is_dir():
            raise
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return library


def image_is_old(engine: Engine, image: Image, cache: Cache) -> bool:
    """Tell whether the image's runtime is too old. That takes a container, so it is cached."""
    note = cache.record("runtimes", image.key)
    known = _IS_OLD.read(note)
    if known is not None:
        return known
    is_old = not engine.read_text(image, f"{LIBRARY}/{_NEWER_FILE}")
    # The note only saves time, so a full or a read-only cache need not stop the run.
    with suppress(OSError):
        _IS_OLD.write(note, is_old)
    return is_old


def venv_is_old(venv: Venv) -> bool:
    """Tell whether the environment's runtime is too old."""
    return library_is_old(venv.folder / TOOL / "lib")


def library_is_old(library: Path) -> bool:
    return not (library / _NEWER_FILE).exists()


def lent_program(venv: Venv, library: Path) -> list[str]:
    """Return the command that stands for the environment's `buildtool-task`."""
    start = f"import sys; sys.path.insert(0, {str(library)!r}); "
    start += f"from {layout.RUNTIME}.tasks.cli import main; sys.exit(main())"
    manifest = venv.folder / TOOL / "manifest.json"
    return [str(venv.folder / "bin" / "python"), "-I", "-B", "-c", start, f"--manifest={manifest}"]
