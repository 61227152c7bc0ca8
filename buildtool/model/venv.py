"""An environment that `buildtool install` made, and the record of where it is."""

import json
import shlex
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from buildtool.core.cache import Cache
from buildtool.core.records import RecordFormat
from buildtool.errors import InputError

# These subfolders hold what an image has in /opt/buildtool and /opt/project.
TOOL = "buildtool"
PROJECT = "project"
MANIFEST = f"{TOOL}/manifest.json"
# The environment's own Python, if the stack takes it from conda-forge.
PYTHON = f"{TOOL}/python"

_LAST_INSTALL = RecordFormat[Path](
    version=1,
    encode=lambda folder: {"folder": str(folder)},
    decode=lambda fields: Path(fields["folder"]),
)


@dataclass(frozen=True, kw_only=True)
class Venv:
    folder: Path
    manifest: dict[str, Any]

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        """Return the environment in `folder`, or None if it has no valid manifest."""
        with suppress(FileNotFoundError, NotADirectoryError, ValueError, LookupError, TypeError):
            manifest = json.loads((folder / MANIFEST).read_bytes())
            if manifest["installed"]:
                return cls(folder=folder, manifest=manifest)
        return None

    @classmethod
    def require(cls, folder: Path, wanted: str) -> Self:
        """Return the environment in `folder`, which must hold the project or cell `wanted`."""
        found = cls.read(folder)
        if found is None or found.has_moved:
            again = found.install_command if found and found.origin else None
            raise InputError(
                f"{folder} is not where `buildtool install` put an environment",
                next_step=again or f"buildtool install {wanted} --into {folder}",
            )
        if found.manifest.get("updating"):
            raise InputError(
                f"the last install into {folder} was cut short",
                next_step=found.install_command,
            )
        if wanted not in (found.cell, found.cell.partition(":")[0]):
            raise InputError(
                f"{folder} holds {found.cell}, not {wanted}", next_step=f"name {found.cell}"
            )
        return found

    @property
    def cell(self) -> str:
        return str(self.manifest["cell"])

    @property
    def has_moved(self) -> bool:
        return bool(self.manifest["installed"]["project"] != str(self.folder / PROJECT))

    @property
    def origin(self) -> dict[str, str] | None:
        """The `registry` and the `name` of the published image that it is from, if it is."""
        return self.manifest["installed"].get("from") or None

    @property
    def install_command(self) -> str:
        words = [self.cell]
        if self.origin:
            words = [self.origin["name"], "--from", self.origin["registry"]]
        return shlex.join(["buildtool", "install", *words, "--into", str(self.folder)])

    def program(self, name: str) -> str:
        return str(self.folder / "bin" / f"buildtool-{name}")

    def remember(self, cache: Cache) -> None:
        """Record this folder in the cache, where `remembered` finds it."""
        _LAST_INSTALL.write(cache.record("installs", self.cell), self.folder)


def remembered(wanted: str, cache: Cache) -> Venv | None:
    """Return the most recently installed environment of a cell or project that still exists."""
    records = sorted(cache.root.glob("installs/*.json"), key=lambda record: -record.stat().st_mtime)
    for record in records:
        folder = _LAST_INSTALL.read(record)
        if folder:
            with suppress(InputError, LookupError, TypeError):
                return Venv.require(folder, wanted)
    return None
