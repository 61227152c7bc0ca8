"""Listing, pruning and exporting the cache."""

import os
import re
import secrets
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from buildtool.build.direct.records import Record
from buildtool.clients.git import pack_file
from buildtool.core.cache import Cache
from buildtool.core.cached_folders import checksum_file
from buildtool.core.files import write_chunks
from buildtool.core.progress import say
from buildtool.errors import HostError
from buildtool.fetch.python import image_python_folder
from buildtool.fetch.smoke_inputs import fetch_inputs
from buildtool.fetch.submodules import cached_commits, combined_folder, fetch_packs
from buildtool.fetch.toolkit import (
    fetch_archives,
    needs_toolkit,
    toolkit_archives,
    toolkit_folder,
    warn_of_unpinned,
)
from buildtool.fetch.wheels import Fetcher
from buildtool.formats.pylock import with_build_requirements
from buildtool.model.cell import GitSource
from buildtool.model.plan import Plan
from buildtool.runtime.probe.pins import files_of
from buildtool.wheels.records import recorded_wheel
from buildtool.wheels.sdists import built_wheel, record_path

SECTIONS = {
    "blobs": "wheels, sdists, conda archives and smoke inputs, by hash",
    "built": "which wheel each pure package gave",
    "kernels": "which wheel each compiled package gave",
    "unpacked": "the wheels that trials, build scripts and runs mount",
    "pulled": "the layers of published images, unpacked",
    "layers": "how the direct builder's layers are pieced together",
    "images": "which of those layers the last image of each local source had",
    "systems": "the direct builder's system layers",
    "pythons": "their interpreters, and those from conda-forge",
    "toolkits": "nvcc and the CUDA headers",
    "sources": "git sources, by commit",
    "packs": "the same commits as git packs, to restore and export them",
    "versions": "the versions that git's tags gave those commits",
    "checksums": "the checksums of the cached folders",
    "audits": "what the audit read from each wheel and image",
    "mounts": "which engines can mount the cache",
    "runtimes": "which images have an older task runner",
    "hashes": "the hashes of files outside the cache",
    "partial": "unfinished downloads",
    "tmp": "work in progress",
    "logs": "build logs",
    "pushed": "the candidate last pushed of each cell",
    "installs": "where each cell was last installed",
    "reports": "validation reports",
}
# Only `--all` prunes these. Kernels take hours to make again, and the rest cannot be made again.
_PRECIOUS = ("kernels", "reports", "systems", "pushed", "installs")
# The names that buildtool gives to entries, and to the drafts of them. No others are pruned.
_HASH = r"[0-9a-f]{40,64}(\.\w+)?"
_NAMES = {
    "toolkits": r"cuda-[\d.]+-linux-\w+(-[0-9a-f]{16})?",
    "checksums": r"(sources|toolkits|pythons)-.+",
    "tmp": rf"tmp[a-z0-9_]{{8}}|context-[0-9a-f]{{16}}|({'|'.join(SECTIONS)})-.+",
    "logs": r".+-.+\.log",
    "installs": r".+:.+\.json",
    "reports": r"[0-9a-f]{16}|installs",
}


@dataclass(frozen=True, kw_only=True)
class Usage:
    name: str
    entries: int
    size: int


def usage(cache: Cache) -> list[Usage]:
    """Return how much each section of the cache holds."""
    return [_usage_of(section, _entries(cache, section)) for section in SECTIONS]


def prune(cache: Cache, keep: Sequence[Plan], *, everything: bool, dry_run: bool) -> list[Usage]:
    """Remove what none of the plans needs, and return how much that was."""
    with cache.in_use(exclusive=True):
        needed: set[Path] = set()
        for plan in keep:
            needed.update(_needed(plan, cache))
        if not everything:
            needed.update(_kernel_wheels(cache))
            needed.update(_reusable_layers(cache, needed))
        needed |= {checksum_file(path, cache) for path in needed}

        removed = []
        for section in SECTIONS:
            if section in _PRECIOUS and not everything:
                continue
            paths = [p for p in _entries(cache, section) if p not in needed and _is_ours(p)]
            removed.append(_usage_of(section, paths))
            if not dry_run:
                for path in paths:
                    _remove(path)
        return removed


def _usage_of(section: str, paths: Sequence[Path]) -> Usage:
    return Usage(name=section, entries=len(paths), size=sum(_size(path) for path in paths))


def _is_ours(path: Path) -> bool:
    """Say whether buildtool made an entry, so that it may be removed."""
    section = path.parent.name
    if section == "tmp" and os.path.lexists(path / "copied"):
        say(f"kept {path / 'src'}: a killed `run --source` may have left its results there")
        return False
    name = _NAMES.get(section, _HASH)
    # buildtool makes no links, so one stands for a choice of the user's.
    return not path.is_symlink() and bool(re.fullmatch(rf"{name}|\.+({name})\..+", path.name))


def _remove(path: Path) -> None:
    if not path.is_dir():
        path.unlink()
        return
    # Renamed first: half a source tree must never pass for a whole one.
    hidden = path.with_name(f".{path.name[:200]}.{secrets.token_hex(4)}")
    shutil.rmtree(path.rename(hidden))


def export(plan: Plan, fetcher: Fetcher, folder: Path) -> int:
    """Write every locked file of a plan into a wheelhouse, and count them."""
    packages = list(with_build_requirements(plan.files))
    fetcher.fetch(packages, plan.target)
    if needs_toolkit(plan):
        archives = toolkit_archives(plan.target)
        if not archives:
            warn_of_unpinned(plan.target, fetcher)
        fetch_archives(archives, plan.target, fetcher)
        packages += archives
    fetcher.require_undamaged(packages, thorough=True)
    files = {package.filename: fetcher.cache.blob(package.sha256) for package in packages}
    files |= {pack.name: pack for pack in _packs(plan, fetcher)}
    files |= fetch_inputs(plan.lock.smoke_inputs, fetcher)
    folder.mkdir(parents=True, exist_ok=True)
    for name, path in files.items():
        # A copy, not a link: whatever happens to the wheelhouse must not reach the cache.
        with path.open("rb") as stream:
            write_chunks(folder / name, iter(partial(stream.read, 1 << 20), b""))
    return len(files)


def _packs(plan: Plan, fetcher: Fetcher) -> Iterator[Path]:
    """Yield a git pack of each commit that the plan builds from."""
    source = plan.cell.source
    fetch = partial(fetch_packs, cache=fetcher.cache, access=fetcher.access)
    for origin in _git_packages(plan):
        yield from fetch(origin, f"give {origin.where} a mirror's URL")
    if isinstance(source, GitSource):
        workaround = f"bring a checkout too, and pass --source {plan.cell.project}=PATH there"
        try:
            yield from fetch(source, workaround)
        except HostError as error:
            say(f"warning: the source is not exported: {error}")


def _git_packages(plan: Plan) -> Iterator[GitSource]:
    """Yield the origin of each package from git. As with pip, a requirement has its submodules."""
    for package in plan.lock.packages:
        if package.commit:
            yield GitSource(
                address=str(package.url),
                commit=package.commit,
                where=package.name,
                submodules=not package.kernel,
            )


def _git_entries(plan: Plan, cache: Cache) -> Iterator[Path]:
    """Yield the entries of each commit that the plan builds from."""
    origins = list(_git_packages(plan))
    if isinstance(plan.cell.source, GitSource):
        origins.append(plan.cell.source)
    for origin in origins:
        yield cache.record("versions", origin.commit)
        if origin.submodules:
            yield combined_folder(origin.commit, cache)
        for commit in cached_commits(origin, cache):
            yield cache.root / "sources" / commit
            yield pack_file(commit, cache)


def _needed(plan: Plan, cache: Cache) -> Iterator[Path]:
    """Yield the entries that building the plan offline needs."""
    files = list(with_build_requirements(plan.files))
    for package in files:
        yield cache.blob(package.sha256)
        yield cache.record("audits", package.sha256)
    from_git = [package for package in plan.fetched if package.commit]
    for package in (*files, *from_git):
        wheel = None if package.is_wheel else built_wheel(package, cache)
        if wheel:
            yield cache.blob(wheel.sha256)
            yield record_path(package, cache)
    yield from _git_entries(plan, cache)
    for file in files_of(plan.lock.smoke_inputs):
        yield cache.blob(file.sha256)
    if plan.base.conda:
        yield image_python_folder(plan.base.conda, cache)
    if needs_toolkit(plan):
        yield toolkit_folder(plan.target, cache)
        for archive in toolkit_archives(plan.target):
            yield cache.blob(archive.sha256)


def _kernel_wheels(cache: Cache) -> Iterator[Path]:
    for record in filter(Path.is_file, _entries(cache, "kernels")):
        wheel = recorded_wheel(record, cache)
        if wheel:
            yield cache.blob(wheel.sha256)


def _reusable_layers(cache: Cache, needed: set[Path]) -> list[Path]:
    """Return the records and files of all system layers, and of the layers of needed wheels."""
    kept = []
    for path in (*_entries(cache, "systems"), *_entries(cache, "layers")):
        record = Record.read(path) if path.is_file() else None
        if record is None:
            continue
        wheels = {cache.blob(sha256) for sha256 in record.facts.get("wheels", ())}
        is_reusable = bool(wheels) or record.facts.get("shared")
        # A system layer that was made again would not be the same.
        if path.parent.name == "systems" or (is_reusable and wheels <= needed):
            kept.append(path)
            for layer in record.layers:
                kept += [cache.blob(sha256) for sha256 in layer.sources]
    return kept


def _entries(cache: Cache, section: str) -> list[Path]:
    folder = cache.root / section
    return list(folder.iterdir()) if folder.is_dir() else []


def _size(path: Path) -> int:
    if path.is_symlink():
        return 0
    if not path.is_dir():
        return path.lstat().st_size
    total = 0
    for parent, _, names in os.walk(path):
        total += sum(Path(parent, name).lstat().st_size for name in names)
    return total
