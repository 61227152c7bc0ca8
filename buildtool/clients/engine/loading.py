"""The fastest route into each engine for an image that exists as layers.

Layers go uncompressed, since an engine inflates several times more slowly than we do. Those that
it has are left out. The engine checks each of the others against its diff ID.
"""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from buildtool.clients.engine.client import Engine
from buildtool.clients.engine.parts import SENT_PLAIN, PartSender, PlainLayer
from buildtool.core import progress
from buildtool.core.cache import Cache, require_space
from buildtool.core.files import human_size
from buildtool.errors import CheckError, HostError
from buildtool.model.plan import REPOSITORY

# Two parts, which end with a large layer at worst.
_IN_TRANSIT = 4_000_000_000


def load_layers(
    engine: Engine, name: str, config: bytes, layers: Sequence[PlainLayer], cache: Cache
) -> None:
    """Give the engine the image with this configuration, under `name`."""
    diff_ids = [layer.diff_id for layer in layers]
    shared = _shared_start(_layers_in(engine), diff_ids)
    try:
        _send(engine, name, config, layers, shared, cache)
        # The containerd store takes an image that lacks layers, and then does not show it.
        if not shared or engine.inspect(name):
            return
    except HostError:
        if _shared_start(_layers_in(engine), diff_ids) >= shared:
            raise
    # Another program has removed those layers meanwhile.
    _send(engine, name, config, layers, 0, cache)


@contextmanager
def loading_ahead(
    engine: Engine, name: str, platform: str, layers: Iterable[PlainLayer], cache: Cache
) -> Iterator[Callable[[], None]]:
    """Send an image's lower layers in the background, each as soon as `layers` yields it.

    Yield a function that waits for that. Until the context ends, the engine keeps these layers, and
    `load_layers` leaves them out. The image gets no name here.

    Leaving the context blocks until `layers` is exhausted, also after an error.
    """
    images = _layers_in(engine)

    def add_all(sender: PartSender) -> None:
        diff_ids = []
        for layer in layers:
            diff_ids.append(layer.diff_id)
            sender.add(layer, is_in_engine=_shared_start(images, diff_ids) == len(diff_ids))

    with PartSender(engine, name, platform, cache) as sender, ThreadPoolExecutor(1) as pool:
        adding = pool.submit(add_all, sender)

        def wait() -> None:
            adding.result()
            try:
                sender.wait()
            except HostError as error:
                # `load_layers` tries again with what is missing, and reports a failure that lasts.
                progress.detail(f"{error.message}: {error.detail}")

        try:
            yield wait
        except Exception as error:
            # Reading a layer removes a damaged file from the cache, which the caller then misses.
            damage = [one for one in sender.failures if isinstance(one, CheckError)]
            if damage and damage[0] is not error:
                raise damage[0] from error
            raise


def require_room(engine: Engine, size: int) -> None:
    """Fail unless the engine has room for layers of this size."""
    # A remote engine, or one in a virtual machine, keeps its storage where we cannot look.
    if os.access(engine.storage, os.F_OK):
        require_space((engine.storage, size + min(size, _IN_TRANSIT)))


def _shared_start(images: Iterable[list[str]], diff_ids: list[str]) -> int:
    """Count the layers at the bottom of an image that the others have. Engines share no others."""
    count = 0
    for other in images:
        while count < len(diff_ids) and other[: count + 1] == diff_ids[: count + 1]:
            count += 1
    return count


def _layers_in(engine: Engine) -> list[list[str]]:
    """Return the diff IDs of each of our images whose layers need not be sent again."""
    listing = engine.require(
        "images", "--quiet", "--no-trunc", f"--filter=reference={REPOSITORY}/*"
    )
    if not listing.split():
        return []
    # It describes the others even if one has just been removed.
    described = engine.call("image", "inspect", *sorted(set(listing.split()))).stdout
    found = []
    for image in json.loads(described or "[]"):
        descriptor = image.get("Descriptor")
        if not descriptor or SENT_PLAIN.items() <= descriptor.get("annotations", {}).items():
            found.append((image.get("RootFS") or {}).get("Layers") or [])
    return found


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
    require_room(engine, size)
    document = json.loads(config)
    platform = f"{document['os']}/{document['architecture']}"
    with PartSender(engine, name, platform, cache) as sender:
        for position, layer in enumerate(layers):
            sender.add(layer, is_in_engine=position < shared)
        sender.finish(config)
