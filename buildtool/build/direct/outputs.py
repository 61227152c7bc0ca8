"""Getting a directly built image out of the cache: into an archive, or into the engine."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from buildtool.clients.engine import Engine, parts
from buildtool.clients.engine.loading import load_layers, loading_ahead, require_room
from buildtool.core.cache import Cache, require_space
from buildtool.core.files import write_chunks
from buildtool.core.progress import say, step
from buildtool.errors import CheckError, HostError
from buildtool.formats.oci.archive import archive_chunks
from buildtool.formats.oci.image import OciImage
from buildtool.formats.oci.layer import Layer
from buildtool.model.image import Image

# Torch's wheels unpack to 1.8 times their size.
_GROWTH = 2


def write_archive(image: OciImage, name: str, path: Path, cache: Cache) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    require_space((path.parent, image.size))
    with step(f"write {path}"):
        write_chunks(path, archive_chunks(image, name, cache))


def load_image(image: OciImage, name: str, engine: Engine, cache: Cache) -> Image:
    """Load the image under `name`, unless the engine has it, and return the engine's view of it."""
    with _lock(name, cache):
        return _load(image, name, engine, cache)


def _lock(name: str, cache: Cache) -> AbstractContextManager[None]:
    return cache.lock(name, f"another build of {name}")


def _load(image: OciImage, name: str, engine: Engine, cache: Cache) -> Image:
    wanted = image.named(name)
    found = engine.inspect(name)
    if found and found.key == wanted.key and found.labels == wanted.labels:
        say(f"{name} is up to date")
        return found
    with step(f"load {name}"):
        layers = [_plain(layer, cache) for layer in image.layers]
        load_layers(engine, name, image.config, layers, cache)
    found = engine.image(name)
    if found.key != wanted.key:
        raise CheckError(
            f"{engine.kind}'s {name} is not the image that was loaded",
            next_step="build again; another build may have taken the name",
        )
    return found


@dataclass(kw_only=True)
class EngineOutput:
    """Loads an image, beginning while its layers are written. Closing `stack` cleans up."""

    engine: Engine
    name: str
    platform: str
    cache: Cache
    stack: ExitStack
    _wait: Callable[[], None] | None = field(default=None, init=False)

    def gains_by_starting(self, wheel_bytes: int) -> bool:
        """Say whether to start early, with so many bytes of wheels still to be made into layers."""
        if wheel_bytes < parts.PART_BYTES:
            return False
        try:
            require_room(self.engine, _GROWTH * wheel_bytes)
        except HostError:
            # That was an estimate. `finish` decides, by the true size of what the engine lacks.
            return False
        return True

    def start(self, layers: Iterable[Layer]) -> None:
        """Lock the image's name, and send each layer in the background once it is yielded."""
        self.stack.enter_context(_lock(self.name, self.cache))
        plain = (_plain(layer, self.cache) for layer in layers)
        loading = loading_ahead(self.engine, self.name, self.platform, plain, self.cache)
        self._wait = self.stack.enter_context(loading)

    def finish(self, image: OciImage) -> Image:
        """Load what the engine still lacks, give the image its name, and return it."""
        if self._wait is None:
            return load_image(image, self.name, self.engine, self.cache)
        with step(f"load the lower layers of {self.name}"):
            self._wait()
        return _load(image, self.name, self.engine, self.cache)


def _plain(layer: Layer, cache: Cache) -> parts.PlainLayer:
    size = layer.plain_size or sum(map(len, layer.read_plain(cache)))
    return parts.PlainLayer(diff_id=layer.diff_id, size=size, read=partial(layer.read_plain, cache))
