"""Unpacking wheels into a virtual environment, on all cores and while others still download."""

import os
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from contextlib import ExitStack
from pathlib import Path

from buildtool.build.direct.layers import blaming
from buildtool.build.direct.layout import File, Scheme, lay_out
from buildtool.config.cell import Target
from buildtool.fetch.wheels import Fetcher
from buildtool.lock.pylock import Package
from buildtool.oci.zips import read_entries

# A library of its own is a job; small files go in batches of about this size.
_BATCH_BYTES = 8 << 20


def unpack_wheels(
    wheels: Sequence[Package], scheme: Scheme, folder: Path, target: Target, fetcher: Fetcher
) -> None:
    """`folder` is a draft of the environment that will be at the scheme's prefix."""
    cache, waiting = fetcher.cache, sorted(wheels, key=lambda wheel: -wheel.size)
    owners: dict[str, tuple[Package, File]] = {}
    # Written at the end, so that the winner does not depend on which download was first.
    shared: dict[str, tuple[Package, File]] = {}
    jobs: list[Future[None]] = []

    def write(wheel: Package, files: Mapping[str, File]) -> None:
        with blaming(wheel, cache):
            for path, file in files.items():
                _write(folder / path.removeprefix(f"{scheme.prefix}/"), file)

    def start_ready() -> None:
        for wheel in [wheel for wheel in waiting if cache.has(wheel.sha256, wheel.size)]:
            waiting.remove(wheel)
            stream = stack.enter_context(cache.blob(wheel.sha256).open("rb"))
            with blaming(wheel, cache):
                files = lay_out(wheel.name, read_entries(stream), scheme)
            for path in files.keys() & owners.keys():
                claims = (shared.get(path, owners[path]), (wheel, files.pop(path)))
                shared[path] = max(claims, key=lambda claim: claim[0].name)
            owners.update({path: (wheel, file) for path, file in files.items()})
            jobs.extend(pool.submit(write, wheel, batch) for batch in _batches(files))

    with ExitStack() as stack:
        pool = ThreadPoolExecutor(min(os.cpu_count() or 1, 16) + 1)
        try:
            start_ready()
            fetcher.fetch(list(waiting), target, arrived=start_ready)
            start_ready()
            for job in as_completed(jobs):
                job.result()
        finally:
            pool.shutdown(cancel_futures=True)
        for path, (wheel, file) in shared.items():
            write(wheel, {path: file})


def _batches(files: Mapping[str, File]) -> list[dict[str, File]]:
    batches: list[dict[str, File]] = []
    size = _BATCH_BYTES
    for path in sorted(files, key=lambda path: -files[path].size):
        if size >= _BATCH_BYTES:
            batches.append({})
            size = 0
        batches[-1][path] = files[path]
        size += files[path].size + 4096
    return batches


def _write(path: Path, file: File) -> None:
    def opener(name: str, flags: int) -> int:
        try:
            return os.open(name, flags, file.mode)
        except FileNotFoundError:
            path.parent.mkdir(parents=True, exist_ok=True)
            return os.open(name, flags, file.mode)

    with open(path, "wb", opener=opener) as out:
        if isinstance(file.content, bytes):
            out.write(file.content)
        else:
            out.writelines(plain for _, plain in file.content.chunks())
