"""The fastest route into each engine for an image that exists as layers.

Layers go uncompressed, since an engine inflates several times more slowly than we do. Those that
it has are left out. The engine checks each of the others against its diff ID.
"""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from buildtool.clients.engine.client import Engine
from buildtool.core import progress
from buildtool.core.cache import Cache, require_space
from buildtool.core.files import human_size
from buildtool.core.streams import read_ahead
from buildtool.errors import HostError
from buildtool.formats.oci import formats
from buildtool.formats.oci.archive import LayerFile, Layout
from buildtool.model.plan import REPOSITORY

# Docker's containerd store keeps each layer's file too, by the digest that it was sent under.
# Only an image that came this way shows that it has the uncompressed files.
_SENT_PLAIN = {"buildtool.layers": "uncompressed"}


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
    except HostError:
        # Another program may have removed those layers meanwhile.
        if _shared_start(engine, diff_ids) >= shared:
            raise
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
    files = []
    for position, layer in enumerate(layers):
        descriptor = {"mediaType": formats.PLAIN_LAYER, "digest": layer.diff_id, "size": layer.size}
        files.append(
            LayerFile(descriptor=descriptor, read=layer.read if position >= shared else None)
        )
    layout = Layout(name=name, config=config, layers=files, annotations=_SENT_PLAIN)
    size = sum(layer.size for layer in layers[shared:])
    progress.detail(f"sending {len(layers) - shared} of {len(layers)} layers, {human_size(size)}")

    is_local = os.access(engine.storage, os.F_OK)
    if engine.kind == "docker" or engine.remote:
        # A remote engine, or one in a virtual machine, keeps its storage where we cannot look.
        if is_local:
            require_space((engine.storage, 2 * size))
        engine.load(read_ahead(layout.chunks()))
        return
    # Podman would copy an archive to disk, and then unpack it into just such a folder.
    with cache.scratch() as folder, ThreadPoolExecutor(os.cpu_count()) as pool:
        require_space((folder, size), *([(engine.storage, 2 * size)] if is_local else []))
        layout.write(folder, pool.map)
        engine.require("load", "--quiet", "--input", folder)
