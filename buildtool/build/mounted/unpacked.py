"""Wheels that are unpacked in the cache, from where an environment links their files."""

import json
import os
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Self

from buildtool.audit.memo import Memo
from buildtool.audit.reading import remember_unpacked
from buildtool.build.contents import Draft
from buildtool.build.prepare import Hooks
from buildtool.core.cache import Cache, require_space, seal_time
from buildtool.core.files import start_writeback
from buildtool.core.progress import say, step
from buildtool.core.trees import open_modes
from buildtool.fetch.wheels import Fetcher
from buildtool.formats.wheel_layout import Scheme, errors_from, lay_out, write_file
from buildtool.formats.zips import Entry, read_entries
from buildtool.model.lock import Package
from buildtool.model.target import Target

SECTION = "unpacked"
# One copy serves every Python. Its folders get the version when they are linked.
SCHEME = Scheme(interpreter="/opt/venv/bin/python", python="3.x")
_SIZES = "sizes.json"
# Torch's wheels unpack to 1.8 times their size.
_GROWTH = 1.9


def unpacked_folder(wheel: Package, cache: Cache) -> Path:
    return cache.root / SECTION / wheel.sha256


class Unpacking:
    """Unpacks wheels on all cores, each as soon as it is in the cache."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._waiting: list[Package] = []
        self._jobs: list[Future[None]] = []
        # One more than the cores, since each waits for the disk now and then.
        self._pool = ThreadPoolExecutor((os.cpu_count() or 1) + 1)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(cancel_futures=True)

    @property
    def hooks(self) -> Hooks:
        """Unpack a cell's wheels while others download. The audit reads the unpacked files."""

        def want_missing(draft: Draft) -> Sequence[Package]:
            self.want([w for w in draft.wheels if not unpacked_folder(w, self._cache).exists()])
            return draft.wheels

        return Hooks(on_draft=want_missing, on_download=self.start_ready, before_audit=self.finish)

    def want(self, wheels: Sequence[Package]) -> None:
        size = int(_GROWTH * sum(wheel.size for wheel in wheels))
        require_space((self._cache.folder(SECTION), size))
        self._waiting = sorted(wheels, key=lambda wheel: -wheel.size)

    def start_ready(self) -> None:
        for wheel in list(self._waiting):
            if self._cache.has(wheel.sha256, wheel.size):
                self._waiting.remove(wheel)
                self._jobs.append(self._pool.submit(_unpack, wheel, self._cache))

    def finish(self) -> None:
        self.start_ready()
        if self._jobs:
            with step(f"unpack {len(self._jobs)} wheels"):
                for job in self._jobs:
                    job.result()


def unpacked_files(
    wheels: Sequence[Package], target: Target, fetcher: Fetcher
) -> dict[str, list[str]]:
    """Unpack the wheels that need it, and return the names of each one's files, by their folder."""
    cache = fetcher.cache
    sizes = {wheel.sha256: _checked_sizes(wheel, cache) for wheel in wheels}
    missing = [wheel for wheel in wheels if sizes[wheel.sha256] is None]
    if missing:
        fetcher.require_undamaged(missing)
        with Unpacking(cache) as unpacking:
            unpacking.want(missing)
            fetcher.fetch(missing, target, arrived=unpacking.start_ready)
            unpacking.finish()
        for wheel in missing:
            sizes[wheel.sha256] = _recorded_sizes(unpacked_folder(wheel, cache))
    return {f"{unpacked_folder(w, cache)}/files": list(sizes[w.sha256] or ()) for w in wheels}


def _checked_sizes(wheel: Package, cache: Cache) -> dict[str, int] | None:
    """Return the sizes of a wheel's unpacked files, or None unless all are as they were written."""
    folder = unpacked_folder(wheel, cache)
    if not folder.exists():
        return None
    sizes = _intact_sizes(wheel, folder)
    if sizes is None:
        say(f"warning: the unpacked {wheel.filename} was damaged, and is unpacked again")
    return sizes


def _intact_sizes(wheel: Package, folder: Path) -> dict[str, int] | None:
    written = seal_time(wheel.sha256)
    with suppress(OSError, ValueError, TypeError):
        sizes = _recorded_sizes(folder)
        found = (os.lstat(f"{folder}/files/{name}") for name in sizes)
        if [(one.st_size, one.st_mtime) for one in found] == [(n, written) for n in sizes.values()]:
            return sizes
    return None


def _recorded_sizes(folder: Path) -> dict[str, int]:
    return dict(json.loads((folder / _SIZES).read_bytes()))


def _unpack(wheel: Package, cache: Cache) -> None:
    folder = unpacked_folder(wheel, cache)
    blob = cache.blob(wheel.sha256)
    with cache.lock(f"{SECTION}-{wheel.sha256}"), cache.scratch() as scratch:
        # Another process may have done it meanwhile, and be linking its files by now.
        if folder.exists() and _intact_sizes(wheel, folder) is not None:
            return
        draft = scratch / "draft"
        # Python's bytecode goes by a file's time, which must thus differ between two releases.
        written = seal_time(wheel.sha256)
        sizes = {}
        places = {}
        with blob.open("rb") as stream, errors_from(wheel, cache):
            for path, file in lay_out(wheel.name, read_entries(stream), SCHEME).items():
                name = path.removeprefix(f"{SCHEME.prefix}/")
                place = Path(f"{draft}/files/{name}")
                write_file(place, file)
                os.utime(place, (written, written))
                start_writeback(place, file.size)
                sizes[name] = file.size
                if isinstance(file.content, Entry):
                    places[file.content.name] = str(place)
        open_modes(draft / "files")
        remember_unpacked(blob, wheel.sha256, places, Memo(cache))
        (draft / _SIZES).write_text(json.dumps(sizes), encoding="utf-8")
        if folder.exists():
            folder.rename(scratch / "damaged")
        draft.rename(folder)
