"""Sending a large image in parts, each an image of the layers so far.

An engine first receives all that it is sent, and then applies it, on one core each time. So one
part is sent while the last is applied, and the first can go before the top layers exist.
"""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import Self

from buildtool.clients.engine.client import Engine
from buildtool.core.cache import Cache
from buildtool.core.files import sha256_json
from buildtool.core.streams import read_ahead
from buildtool.formats.oci import formats
from buildtool.formats.oci.archive import LayerFile, Layout
from buildtool.formats.oci.image import image_config
from buildtool.model.plan import REPOSITORY

# Docker's containerd store keeps each layer's file too, by the digest that it was sent under.
# Only an image that came this way shows that it has the uncompressed files.
SENT_PLAIN = {"buildtool.layers": "uncompressed"}
PART_BYTES = 500_000_000
_SECONDS_TO_STOP = 2


@dataclass(frozen=True, kw_only=True)
class PlainLayer:
    diff_id: str
    size: int
    read: Callable[[], Iterable[bytes]]


class PartSender:
    """Sends the layers of the image `name` from the bottom up. Leaving removes the parts' names."""

    def __init__(self, engine: Engine, name: str, platform: str, cache: Cache) -> None:
        self._engine = engine
        self._name = name
        self._platform = platform
        self._cache = cache
        self._layers: list[PlainLayer] = []
        # So many layers at the bottom are in the engine, or on their way.
        self._settled = 0
        self._part_names: list[str] = []
        self._sent: list[Future[None]] = []
        self._pool = ThreadPoolExecutor(2)
        self._cancelled = threading.Event()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        self._cancelled.set()
        self._pool.shutdown(wait=False, cancel_futures=True)
        # A daemon goes on with a part that it has received. An interrupt does not wait for that.
        is_interrupt = error is not None and not isinstance(error, Exception)
        try:
            running = [future for future in self._sent if not future.cancelled()]
            wait(running, _SECONDS_TO_STOP if is_interrupt else None)
        finally:
            if self._part_names:
                self._engine.call("rmi", *self._part_names)

    def add(self, layer: PlainLayer, *, is_in_engine: bool) -> None:
        """Add the next layer. Those before it go as a part, if there is enough of them."""
        if sum(one.size for one in self._layers[self._settled :]) >= PART_BYTES:
            diff_ids = [one.diff_id for one in self._layers]
            config = image_config(self._platform, {}, [(one, self._name) for one in diff_ids])
            tag = f"{sha256_json([self._name, diff_ids])[:16]}-part-{len(self._part_names)}"
            self._part_names.append(f"{REPOSITORY}/system:{tag}")
            self._submit(self._part_names[-1], config)
        self._layers.append(layer)
        if is_in_engine:
            self._settled = len(self._layers)

    def finish(self, config: bytes) -> None:
        """Send the remaining layers as the image itself, and wait until the engine has it."""
        self._submit(self._name, config)
        self.wait()

    def wait(self) -> None:
        for future in self._sent:
            future.result()

    @property
    def failures(self) -> list[BaseException]:
        """The errors of the parts that have failed so far."""
        errors = [future.exception() for future in self._sent if future.done()]
        return [error for error in errors if error]

    def _submit(self, name: str, config: bytes) -> None:
        files = []
        for position, layer in enumerate(self._layers):
            entry = {"mediaType": formats.PLAIN_LAYER, "digest": layer.diff_id, "size": layer.size}
            read = layer.read if position >= self._settled else None
            files.append(LayerFile(descriptor=entry, read=read))
        part = Layout(name=name, config=config, layers=files, annotations=SENT_PLAIN)
        self._sent.append(self._pool.submit(self._send, part, self._sent[-1:]))
        self._settled = len(self._layers)

    def _send(self, part: Layout, earlier: Sequence[Future[None]]) -> None:
        """Hand over a part, which the engine may apply only once the `earlier` one is in."""

        def wait_for_turn() -> None:
            for future in earlier:
                future.result()
            self._stop_if_cancelled()

        # After a failure, do not send gigabytes that cannot be applied.
        if all(future.done() for future in earlier):
            wait_for_turn()
        engine = self._engine
        if engine.kind == "docker" or engine.remote:
            engine.load(self._until_cancelled(read_ahead(part.chunks(before_end=wait_for_turn))))
            return
        # Podman would copy an archive to disk, and then unpack it into such a folder.
        with self._cache.scratch() as folder:
            part.write(folder)
            # Podman 4 would refuse if REGISTRY_AUTH_FILE names no file, though it needs none here.
            (folder / "no-credentials.json").write_bytes(b"{}")
            wait_for_turn()
            options = ("--quiet", f"--authfile={folder}/no-credentials.json")
            engine.require("pull", *options, f"dir:{folder}")
        engine.require("tag", formats.hex_of(formats.digest_of(part.config)), part.name)

    def _until_cancelled(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        for chunk in chunks:
            self._stop_if_cancelled()
            yield chunk

    def _stop_if_cancelled(self) -> None:
        if self._cancelled.is_set():
            raise KeyboardInterrupt
