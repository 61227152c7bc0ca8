"""Writing a cell's contents as a virtual environment."""

import importlib.util
import json
import shlex
import shutil
from contextlib import ExitStack
from pathlib import Path

from buildtool.build.contents import Contents, Draft
from buildtool.build.overlaps import install_order
from buildtool.build.overlay import Overlay
from buildtool.build.overlay import programs as tool_programs
from buildtool.build.prepare import Hooks
from buildtool.build.venv.record import fingerprints
from buildtool.build.venv.tooling import Tooling
from buildtool.build.venv.unpack import Unpacker
from buildtool.core import programs
from buildtool.core.cache import Cache, require_space
from buildtool.core.files import sha256_json
from buildtool.core.progress import step
from buildtool.core.trees import copy_tree, whole_tree
from buildtool.fetch.trees import without_private
from buildtool.formats.wheel_layout import Scheme
from buildtool.model import layout
from buildtool.model.lock import Package
from buildtool.model.plan import Plan
from buildtool.model.target import Target
from buildtool.model.venv import MANIFEST, PROJECT, PYTHON, TOOL
from buildtool.runtime.launchers import shebang

# Torch's wheels unpack to 1.8 times their size.
_GROWTH = 1.9


def inputs_checksum(plan: Plan, overlay: Overlay) -> str:
    """Return the checksum that tells whether an environment is up to date."""
    # The audit's rules count, so that an environment is up to date only if it passed these.
    return sha256_json([overlay.inputs, plan.catalog.binaries.model_dump(mode="json")])


class VenvWriter:
    """Fills the empty environment at `workdir`, whose files will later be moved to `folder`.

    Closing `stack` stops the unpacking, which starts while `prepare` is still downloading.
    """

    _unpacker: Unpacker
    _wheel_files: dict[str, str]

    def __init__(
        self, target: Target, folder: Path, workdir: Path, cache: Cache, stack: ExitStack
    ) -> None:
        self._folder = folder
        self._workdir = workdir
        self._cache = cache
        self._stack = stack
        self._scheme = Scheme(
            interpreter=str(folder / "bin" / "python"), python=target.stack.python
        )

    @property
    def hooks(self) -> Hooks:
        return Hooks(
            on_draft=self._start_unpacking,
            on_download=lambda: self._unpacker.start_ready(),
            unpacked=self._finish_unpacking,
        )

    def write(self, contents: Contents) -> dict[str, str]:
        """Add all but the wheels, and return the fingerprint of each file of the environment.

        The source is moved out of the contents' folder, and that folder is removed.
        """
        (self._workdir / PROJECT).mkdir(exist_ok=True)
        if contents.source and contents.source.exists():
            contents.source.rename(self._workdir / PROJECT / "src")
        shutil.rmtree(contents.folder)
        self._write_tooling(contents.plan, contents.overlay)
        others = whole_tree(self._workdir).keys() - self._wheel_files.keys()
        return self._wheel_files | fingerprints(self._workdir, others)

    def _start_unpacking(self, draft: Draft) -> list[Package]:
        cache = self._cache
        wheels = install_order(draft.plan.base.packages, draft.own_wheels)
        wheels += draft.source_wheels
        unpacked_size = int(sum(wheel.size for wheel in wheels) * _GROWTH)
        download_size = sum(w.size for w in wheels if not cache.has(w.sha256, w.size))
        require_space((self._workdir, unpacked_size), (cache.folder("blobs"), download_size))
        self._stack.enter_context(step(f"install {len(wheels)} wheels"))
        self._unpacker = Unpacker(wheels, self._scheme, self._workdir, cache)
        self._stack.enter_context(self._unpacker)
        self._unpacker.start_ready()
        return wheels

    def _finish_unpacking(self) -> Path:
        self._wheel_files = self._unpacker.finish()
        self._stack.close()
        return self._workdir

    def _write_tooling(self, plan: Plan, overlay: Overlay) -> None:
        target = plan.target
        tooling = Tooling(folder=self._folder, workdir=self._workdir, python=target.stack.python)
        tooling.write_spare_packages(target.interpreter if target.is_vendor else None)
        tooling.write(overlay.copies, overlay.texts, inputs_checksum(plan, overlay))
