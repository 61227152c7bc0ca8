"""Listing, pruning and exporting the cache."""

import os
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from buildtool.config.cell import GitSource
from buildtool.fetch.cache import Cache
from buildtool.fetch.compiled import recorded_wheel
from buildtool.fetch.records import Record
from buildtool.fetch.sdists import built_wheel, record_path
from buildtool.fetch.toolkit import toolkit_folder
from buildtool.fetch.wheels import Fetcher
from buildtool.lock.pylock import with_build_requirements
from buildtool.plan import Plan

SECTIONS = {
    "blobs": "wheels and sdists, by hash",
    "built": "which wheel each sdist gave",
    "kernels": "which wheel each compiled kernel gave",
    "layers": "how the direct builder's layers are pieced together",
    "systems": "the direct builder's system layers",
    "pythons": "their interpreters, which compile bytecode",
    "toolkits": "nvcc and the CUDA headers",
    "sources": "git sources, by commit",
    "audits": "what the audit read from each wheel and image",
    "hashes": "the hashes of files outside the cache",
    "partial": "unfinished downloads",
    "tmp": "work in progress",
    "logs": "build logs",
    "pushed": "the candidate last pushed of each cell",
    "installs": "where each cell was last installed",
    "reports": "validation reports",
}


@dataclass(frozen=True, kw_only=True)
class Usage:
    name: str
    entries: int
    size: int


def usage(cache: Cache) -> list[Usage]:
    listed = {name: _entries(cache, name) for name in SECTIONS}
    return [
        Usage(name=name, entries=len(paths), size=sum(map(_size, paths)))
        for name, paths in listed.items()
    ]


def prune(cache: Cache, keep: Sequence[Plan], *, everything: bool, dry_run: bool) -> list[Usage]:
    """Remove what none of the plans needs, and say how much that was."""
    with cache.in_use(exclusive=True):
        needed = {path for plan in keep for path in _needed(plan, cache)}
        # Kernels take hours to make again, and reports cannot be made again.
        precious = () if everything else ("kernels", "reports", "systems", "pushed", "installs")
        kernels = [] if everything else _entries(cache, "kernels")
        needed |= {cache.blob(w.sha256) for r in kernels if (w := recorded_wheel(r, cache))}
        needed |= set() if everything else set(_layers(cache, needed))
        removed = []
        for name in (name for name in SECTIONS if name not in precious):
            paths = [path for path in _entries(cache, name) if path not in needed]
            removed.append(Usage(name=name, entries=len(paths), size=sum(map(_size, paths))))
            for path in () if dry_run else paths:
                # Moved aside first: half a source tree must never pass for a whole one.
                doomed = path.rename(cache.folder("tmp") / f"{name}-{path.name}"[:200])
                shutil.rmtree(doomed) if doomed.is_dir() else doomed.unlink()
        return removed


def export(plan: Plan, fetcher: Fetcher, folder: Path) -> int:
    """Write every locked file of a plan into a wheelhouse, and count them."""
    packages = list(with_build_requirements(plan.files))
    fetcher.fetch(packages, plan.target)
    folder.mkdir(parents=True, exist_ok=True)
    for package in packages:
        draft = folder / f".{package.filename}.part"
        # A copy, not a link: whatever happens to the wheelhouse must not reach the cache.
        shutil.copyfile(fetcher.cache.blob(package.sha256), draft)
        draft.replace(folder / package.filename)
    return len(packages)


def _needed(plan: Plan, cache: Cache) -> Iterator[Path]:
    for package in with_build_requirements(plan.files):
        yield from (cache.blob(package.sha256), cache.root / "audits" / f"{package.sha256}.json")
    for package in (*with_build_requirements(plan.files), *(p for p in plan.fetched if p.commit)):
        if not package.is_wheel and (wheel := built_wheel(package, cache)):
            yield from (cache.blob(wheel.sha256), record_path(package, cache))
    yield from (cache.root / "sources" / p.commit for p in plan.lock.packages if p.commit)
    if plan.cell.has_toolkit:
        yield toolkit_folder(plan.target, cache)
    if isinstance(plan.cell.source, GitSource):
        yield cache.root / "sources" / plan.cell.source.commit


def _layers(cache: Cache, needed: set[Path]) -> Iterator[Path]:
    """The system layers, which a new one would not equal, and the layers of needed wheels."""
    for path in (*_entries(cache, "systems"), *_entries(cache, "layers")):
        if record := Record.read(path):
            wheels = {cache.blob(sha256) for sha256 in record.facts.get("wheels", ())}
            if path.parent.name == "systems" or (wheels and wheels <= needed):
                yield path
                yield from (cache.blob(s) for layer in record.layers for s in layer.sources)


def _entries(cache: Cache, section: str) -> list[Path]:
    folder = cache.root / section
    return list(folder.iterdir()) if folder.is_dir() else []


def _size(path: Path) -> int:
    files = [Path(parent, name) for parent, _, names in os.walk(path) for name in names]
    return sum(file.lstat().st_size for file in (files if path.is_dir() else [path]))
