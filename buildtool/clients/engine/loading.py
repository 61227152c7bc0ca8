"""The fastest route into each engine for an image that exists as layers.

Layers go uncompressed, since an engine inflates several times more slowly than we do. Those that
it has are left out. The engine checks each of the others against its diff ID.

An engine first receives all that it is sent, and then applies it, on one core each time. So a large
image goes in parts, each an image of the layers so far, and one is sent while the last is applied.
"""

import json
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from buildtool.clients.engine.client import Engine
from buildtool.core import progress
from buildtool.core.cache import Cache, require_space
from buildtool.core.files import human_size, sha256_json
from buildtool.core.streams import read_ahead
from buildtool.errors import HostError
from buildtool.formats.oci import formats
from buildtool.formats.oci.archive import LayerFile, Layout
from buildtool.formats.oci.image import image_config
from buildtool.model.plan import REPOSITORY

# Docker's containerd store keeps each layer's file too, by the digest that it was sent under.
# Only an image that came this way shows that it has the uncompressed files.
_SENT_PLAIN = {"buildtool.layers": "uncompressed"}
_PART_BYTES = 500_000_000
# Two parts, which end with a large layer at worst.
_IN_TRANSIT = 4_000_000_000


@dataclass(frozen=True, kw_only=True)
class PlainLayer:
    diff_id: str
    size: int
    read: Callable[[], Iterable[bytes]]


def load_layers(
    engine: Engine, name: str, config: bytes, layers: Sequence[PlainLayer], cache: Cache
) -> None:
    """Give the engine the image with this configuration, under `name`."""
    diff_ids = [layer.diff_id for layer in layers]
    shared = _shared_start(engine, diff_ids)
    try:
        _send(engine, name, config, layers, shared, cache)
        # The containerd store takes an image that lacks layers, and then does not show it.
        if not shared or engine.inspect(name):
            return
    except HostError:
        if _shared_start(engine, diff_ids) >= shared:
            raise
    # Another program has removed those layers meanwhile.
    _send(engine, name, config, layers, 0, cache)


def _shared_start(engine: Engine, diff_ids: list[str]) -> int:
    """Count the layers at the bottom of an image that the engine has. It shares no others."""
    count = 0
    for image in _our_images(engine):
        descriptor = image.get("Descriptor")
        if descriptor and not _SENT_PLAIN.items() <= descriptor.get("annotations", {}).items():
            continue
        own = (image.get("RootFS") or {}).get("Layers") or []
        while count < len(diff_ids) and own[: count + 1] == diff_ids[: count + 1]:
            count += 1
    return count


def _our_images(engine: Engine) -> Iterator[Any]:
    listing = engine.require(
        "images", "--quiet", "--no-trunc", f"--filter=reference={REPOSITORY}/*"
    )
    if listing.split():
        # It describes the others even if one has just been removed.
        described = engine.call("image", "inspect", *sorted(set(listing.split()))).stdout
        yield from json.loads(described or "[]")


def _send(
    engine: Engine,
    name: str,
    config: bytes,
    layers: Sequence[PlainLayer],
    shared: int,
    cache: Cache,
) -> None:
    size = sum(layer.size for layer in layers[shared:])
    progress.detail(f"sending {len(layers) - shared} of {len(layers)} layers, {human_size(size)}")
    # A remote engine, or one in a virtual machine, keeps its storage where we cannot look.
    if os.access(engine.storage, os.F_OK):
        require_space((engine.storage, size + min(size, _IN_TRANSIT)))

    parts = _parts(name, config, layers, shared)
    pool = ThreadPoolExecutor(2)
    cancelled = threading.Event()
    try:
        sent: list[Future[None]] = []
        for part in parts:
            sent.append(pool.submit(_send_part, engine, part, sent[-1:], cancelled, cache))
        for future in sent:
            future.result()
    finally:
        cancelled.set()
        pool.shutdown(cancel_futures=True)
        if parts[:-1]:
            engine.call("rmi", *(part.name for part in parts[:-1]))


def _parts(name: str, config: bytes, layers: Sequence[PlainLayer], shared: int) -> list[Layout]:
    """Return the images to load in turn. Each has more layers, and the last is the one wanted."""

    def part(name: str, config: bytes, start: int, end: int) -> Layout:
        files = []
        for position, layer in enumerate(layers[:end]):
            entry = {"mediaType": formats.PLAIN_LAYER, "digest": layer.diff_id, "size": layer.size}
            files.append(
                LayerFile(descriptor=entry, read=layer.read if position >= start else None)
            )
        return Layout(name=name, config=config, layers=files, annotations=_SENT_PLAIN)

    document = json.loads(config)
    platform = f"{document['os']}/{document['architecture']}"
    parts: list[Layout] = []
    start = shared
    for end in range(shared + 1, len(layers)):
        if sum(layer.size for layer in layers[start:end]) >= _PART_BYTES:
            so_far = image_config(platform, {}, [(layer.diff_id, name) for layer in layers[:end]])
            tag = f"{sha256_json(name)[:16]}-part-{len(parts)}"
            parts.append(part(f"{REPOSITORY}/system:{tag}", so_far, start, end))
            start = end
    return [*parts, part(name, config, start, len(layers))]


def _send_part(
    engine: Engine,
    part: Layout,
    earlier: Sequence[Future[None]],
    cancelled: threading.Event,
    cache: Cache,
) -> None:
    """Hand over a part, which the engine may apply only once the `earlier` one is in."""

    def until_cancelled(chunks: Iterable[bytes]) -> Iterator[bytes]:
        for chunk in chunks:
            if cancelled.is_set():
                raise KeyboardInterrupt
            yield chunk

    def wait() -> None:
        for future in earlier:
            future.result()
        if cancelled.is_set():
            raise KeyboardInterrupt

    if engine.kind == "docker" or engine.remote:
        engine.load(until_cancelled(read_ahead(part.chunks(before_end=wait))))
        return
    # Podman would copy an archive to disk, and then unpack it into such a folder.
    with cache.scratch() as folder:
        part.write(folder)
        # Podman 4 would refuse if REGISTRY_AUTH_FILE names no file, though it needs none here.
        (folder / "no-credentials.json").write_bytes(b"{}")
        wait()
        options = ("--quiet", f"--authfile={folder}/no-credentials.json")
        engine.require("pull", *options, f"dir:{folder}")
    engine.require("tag", formats.hex_of(formats.digest_of(part.config)), part.name)
