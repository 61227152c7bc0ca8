"""The plan: one frozen value that names all of a cell's inputs."""

from dataclasses import dataclass
from typing import Any

from buildtool.catalog import Catalog
from buildtool.config.cell import Cell, GitSource, Target
from buildtool.errors import InputError
from buildtool.lock.pylock import Lock, Package
from buildtool.lock.resolve import base_versions
from buildtool.lock.store import LockStore

REPOSITORY = "localhost/buildtool"


def cell_image(cell: Cell) -> str:
    return f"{REPOSITORY}/{cell.project}:{cell.tag}"


def base_image(target: Target) -> str:
    return f"{REPOSITORY}/base:{target.name}"


@dataclass(frozen=True, kw_only=True)
class Plan:
    cell: Cell
    base: Lock
    lock: Lock
    catalog: Catalog

    @property
    def target(self) -> Target:
        return self.cell.target

    @property
    def provided(self) -> dict[str, str]:
        """What the base holds."""
        return base_versions(self.target, self.base)

    @property
    def versions(self) -> dict[str, str]:
        return dict(sorted((self.provided | self.lock.versions).items()))

    @property
    def kernels(self) -> list[str]:
        return sorted({kernel.value for kernel in self.cell.kernels})

    @property
    def files(self) -> tuple[Package, ...]:
        return (*self.base.tools, *self.base.packages, *self.lock.packages)

    def as_json(self) -> dict[str, Any]:
        cell, spec = self.cell, self.target.spec
        source: dict[str, str] | None = None
        if isinstance(cell.source, GitSource):
            source = {"git": cell.source.address, "commit": cell.source.commit}
        elif cell.source:
            source = {"path": str(cell.source.folder)}
        return {
            "id": cell.id,
            "description": cell.description,
            "image": cell_image(cell),
            "base": spec.base,
            "platform": spec.platform,
            "python": spec.python,
            "backend": spec.backend,
            "toolkit": spec.toolkit,
            "gpus": [gpu.name for gpu in self.target.gpus],
            "packages": self.versions,
            "kernels": self.kernels,
            "system": list(cell.system),
            "env": dict(cell.env),
            "source": source,
            "edits": [e.value.model_dump(by_alias=True, exclude_unset=True) for e in cell.edits],
            "smoke": cell.smoke.value.model_dump(mode="json") if cell.smoke else None,
            "tasks": {name: task.model_dump(mode="json") for name, task in cell.tasks.items()},
            "download_size": sum(package.size for package in self.files),
        }


def make_plan(cell: Cell, store: LockStore) -> Plan:
    for kernel in cell.kernels:
        raise InputError(
            f"{kernel.where}: the catalog has no kernel `{kernel.value}`",
            next_step=f"require a prebuilt wheel by address: `{kernel.value} @ https://...`",
        )
    locks = store.locks(cell)
    return Plan(cell=cell, base=locks.base, lock=locks.cell, catalog=store.workspace.catalog)
