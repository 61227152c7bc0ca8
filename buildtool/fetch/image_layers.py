"""The layers of an image in a registry, each unpacked into the cache once.

A layer is inflated and unpacked while it downloads, and gets its name in the cache only when both
its digest and its diff ID have proved right.
"""

import hashlib
import os
import tarfile
import threading
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from buildtool.clients.registry.client import Registry
from buildtool.clients.registry.images import RemoteImage, layers_of
from buildtool.core.cache import Cache, require_space, seal_time
from buildtool.core.files import sha256_json
from buildtool.core.progress import say
from buildtool.core.records import RecordFormat
from buildtool.core.streams import as_file, chunks_of, read_ahead
from buildtool.errors import CheckError
from buildtool.formats.oci import formats
from buildtool.formats.oci.compression import UNPACK_ERRORS, decompressed
from buildtool.formats.oci.splitting import REST, Member, Split, split_layer

SECTION = "pulled"
_RECORD = "layer.json"
# Torch's layers unpack to 1.8 times their size with gzip, and to 2.1 times with zstd.
_GROWTH = 2.1
# At least so many at once, since a download waits for the network, and at most so many.
_FEWEST_AT_ONCE = 4
_MOST_AT_ONCE = 12
# Debian, its packages and the empty environment.
_SYSTEM_LAYERS = 3
_SMALL_LAYER = 32_000_000
_SECONDS_TO_STOP = 3
_UNREADABLE: tuple[type[Exception], ...] = (tarfile.TarError, OverflowError, *UNPACK_ERRORS)


@dataclass(frozen=True, kw_only=True)
class UnpackedLayer:
    folder: Path
    split: Split

    def read_rest(self) -> Iterator[bytes]:
        with (self.folder / REST).open("rb") as stream:
            yield from chunks_of(stream)


@contextmanager
def unpacking(
    registry: Registry, remote: RemoteImage, cache: Cache
) -> Iterator[list[Future[UnpackedLayer]]]:
    """Start on all layers, and yield them from the bottom up. Leaving stops what is unfinished."""
    with registry.reading(remote.image.name):
        layers = list(zip(layers_of(registry, remote), remote.image.layers, strict=True))
        missing = [one["size"] for one, diff_id in layers if not _folder(diff_id, cache).exists()]
        require_space((cache.folder(SECTION), int(_GROWTH * sum(missing))))
    unpacker = _Unpacker(registry=registry, project=remote.project, cache=cache)
    # Many small files keep the interpreter's lock busy, and a large one the cores and the network.
    # So the small layers go one at a time, beside the large ones.
    for_large = ThreadPoolExecutor(min(max(os.cpu_count() or 1, _FEWEST_AT_ONCE), _MOST_AT_ONCE))
    for_small = ThreadPoolExecutor(1)
    futures: dict[int, Future[UnpackedLayer]] = {}
    try:
        # The system's first, since the engine must then load them.
        for position, layer in enumerate(layers[:_SYSTEM_LAYERS]):
            futures[position] = for_large.submit(unpacker.provide, *layer)
        # They are small files too, so the small layers wait for them.
        for future in futures.values():
            for_small.submit(future.exception)
        # Then the largest, or one of them would be left to the end.
        sizes = {place: layers[place][0]["size"] for place in range(len(futures), len(layers))}
        for position in sorted(sizes, key=lambda place: -sizes[place]):
            pool = for_small if sizes[position] < _SMALL_LAYER else for_large
            futures[position] = pool.submit(unpacker.provide, *layers[position])
        yield [futures[position] for position in range(len(layers))]
    finally:
        unpacker.cancelled.set()
        # Each worker removes its draft, but one may be stuck on a stalled connection.
        for pool in (for_large, for_small):
            pool.shutdown(wait=False, cancel_futures=True)
        wait([one for one in futures.values() if not one.cancelled()], _SECONDS_TO_STOP)


def _folder(diff_id: str, cache: Cache) -> Path:
    return cache.root / SECTION / formats.hex_of(diff_id)


@dataclass(frozen=True, kw_only=True)
class _Unpacker:
    registry: Registry
    project: str
    cache: Cache
    cancelled: threading.Event = field(default_factory=threading.Event)

    def provide(self, descriptor: formats.Json, diff_id: str) -> UnpackedLayer:
        folder = _folder(diff_id, self.cache)
        with self.cache.lock(f"{SECTION}-{diff_id}"):
            split = _checked(folder) or self._fetch(descriptor, diff_id, folder)
        return UnpackedLayer(folder=folder, split=split)

    def _fetch(self, descriptor: formats.Json, diff_id: str, folder: Path) -> Split:
        with self.cache.scratch() as scratch:
            draft = scratch / "draft"
            draft.mkdir()
            with (
                self.registry.reading(f"the layer {diff_id} of {self.project}"),
                closing(read_ahead(self._plain(descriptor, diff_id))) as plain,
            ):
                try:
                    split = split_layer(plain, draft)
                except _UNREADABLE as error:
                    raise ValueError(f"it is no tar file, or is damaged: {error}") from error
            os.utime(draft / REST, (seal_time(folder.name), seal_time(folder.name)))
            _FORMAT.write(draft / _RECORD, split)
            if folder.exists():
                folder.rename(scratch / "damaged")
            draft.rename(folder)
        return split

    def _plain(self, descriptor: formats.Json, diff_id: str) -> Iterable[bytes]:
        packed = as_file(self.registry.blob_chunks(self.project, descriptor))
        found = hashlib.sha256()
        for chunk in chunks_of(decompressed(packed)):
            if self.cancelled.is_set():
                raise KeyboardInterrupt
            found.update(chunk)
            yield chunk
        # The blob's own digest is checked at its end.
        for _ in chunks_of(packed):
            pass
        if f"sha256:{found.hexdigest()}" != diff_id:
            raise CheckError(
                f"the layer {descriptor['digest']} of {self.project} is not the one "
                "that the image's configuration names",
                next_step="check the registry's storage, or push the image again",
            )


def _checked(folder: Path) -> Split | None:
    """Return an unpacked layer's record, unless a file of it is not as it was written."""
    if not folder.exists():
        return None
    with suppress(OSError):
        split = _FORMAT.read(folder / _RECORD)
        if split and _is_intact(split, folder):
            return split
    say(f"warning: the unpacked layer {folder.name[:12]} was damaged, and is fetched again")
    return None


def _is_intact(split: Split, folder: Path) -> bool:
    rest = Member("", "file", source=REST, size=split.rest_size, time=seal_time(folder.name))
    for member in (rest, *split.members):
        if member.kind == "file":
            found = os.lstat(f"{folder}/{member.source}")
            if (found.st_size, found.st_mtime) != (member.size, member.time):
                return False
    return True


def _encode(split: Split) -> dict[str, Any]:
    return {"layer": vars(split), "checksum": sha256_json(vars(split))}


def _decode(data: Mapping[str, Any]) -> Split:
    layer = data["layer"]
    if data["checksum"] != sha256_json(layer):
        raise ValueError("the record is damaged")
    return Split(**layer | {"members": [Member(*member) for member in layer["members"]]})


_FORMAT = RecordFormat(version=1, encode=_encode, decode=_decode)
