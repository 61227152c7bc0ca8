"""Wheels that are unpacked in the cache, from where an environment links their files."""

import json
import os
import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

from buildtool.core.cache import Cache, require_space, seal_time
from buildtool.core.progress import say, step
from buildtool.fetch.wheels import Fetcher
from buildtool.formats.wheel_layout import Scheme, errors_from, lay_out, write_file
from buildtool.formats.zips import read_entries
from buildtool.model.lock import Package
from buildtool.model.target import Target

SECTION = "unpacked"
# One copy serves every Python. Its folders get the version when they are linked.
_SCHEME = Scheme(interpreter="/opt/venv/bin/python", python="3.x")
_SIZES = "sizes.json"
# Torch's wheels unpack to 1.8 times their size.
_GROWTH = 1.9


def unpacked_folder(wheel: Package, cache: Cache) -> Path:
    return cache.root / SECTION / wheel.sha256


def link_wheels(wheels: Sequence[Package], target: Target, fetcher: Fetcher, venv: Path) -> None:
    """Put the wheels' files into an environment. Of two that hold a path, the later one wins."""
    cache = fetcher.cache
    sizes = {wheel.sha256: _checked_sizes(wheel, cache) for wheel in wheels}
    missing = [wheel for wheel in wheels if sizes[wheel.sha256] is None]
    if missing:
        fetcher.require_undamaged(missing)
        fetcher.fetch(missing, target)
        require_space((cache.folder(SECTION), int(_GROWTH * sum(one.size for one in missing))))
        missing.sort(key=lambda wheel: -wheel.size)
        with step(f"unpack {len(missing)} wheels"):
            pool = ThreadPoolExecutor(os.cpu_count())
            try:
                unpacked = list(pool.map(partial(_unpack, cache=cache), missing))
            finally:
                pool.shutdown(cancel_futures=True)
        sizes.update(zip((wheel.sha256 for wheel in missing), unpacked, strict=True))

    folders = {str(venv)}
    for wheel in wheels:
        source = unpacked_folder(wheel, cache) / "files"
        for name in sizes[wheel.sha256] or ():
            place = name.replace(f"python{_SCHEME.python}/", f"python{target.stack.python}/", 1)
            _make_folder(f"{venv}/{place}".rpartition("/")[0], folders)
            hard_link(f"{source}/{name}", f"{venv}/{place}")


def _make_folder(folder: str, existing: set[str]) -> None:
    """Make a folder that any user can read. Paths are text here, since there are 50,000."""
    if folder not in existing:
        _make_folder(folder.rpartition("/")[0], existing)
        Path(folder).mkdir(exist_ok=True)
        Path(folder).chmod(0o755)
        existing.add(folder)


def hard_link(source: str, destination: str) -> None:
    try:
        os.link(source, destination)
    except FileExistsError:
        Path(destination).unlink()
        hard_link(source, destination)
    except OSError:
        # Some file systems have no hard links.
        shutil.copy2(source, destination)


def _checked_sizes(wheel: Package, cache: Cache) -> dict[str, int] | None:
    """Return the sizes of a wheel's unpacked files, or None unless all are as they were written."""
    folder = unpacked_folder(wheel, cache)
    if not folder.exists():
        return None
    written = seal_time(wheel.sha256)
    with suppress(OSError, ValueError):
        sizes: dict[str, int] = json.loads((folder / _SIZES).read_bytes())
        found = (os.lstat(f"{folder}/files/{name}") for name in sizes)
        if [(one.st_size, one.st_mtime) for one in found] == [(n, written) for n in sizes.values()]:
            return sizes
    say(f"warning: the unpacked {wheel.filename} was damaged, and is unpacked again")
    return None


def _unpack(wheel: Package, cache: Cache) -> dict[str, int]:
    folder = unpacked_folder(wheel, cache)
    with cache.lock(f"{SECTION}-{wheel.sha256}"), cache.scratch() as scratch:
        draft = scratch / "draft"
        # Python's bytecode goes by a file's time, which must thus differ between two releases.
        written = seal_time(wheel.sha256)
        sizes = {}
        with cache.blob(wheel.sha256).open("rb") as stream, errors_from(wheel, cache):
            for path, file in lay_out(wheel.name, read_entries(stream), _SCHEME).items():
                name = path.removeprefix(f"{_SCHEME.prefix}/")
                write_file(draft / "files" / name, file)
                (draft / "files" / name).chmod(file.mode)
                os.utime(draft / "files" / name, (written, written))
                sizes[name] = file.size
        (draft / _SIZES).write_text(json.dumps(sizes), encoding="utf-8")
        if folder.exists():
            folder.rename(scratch / "damaged")
        draft.rename(folder)
    return sizes
