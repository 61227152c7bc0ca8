"""Getting a directly built image out of the cache: into an archive, or into the engine."""

from functools import partial
from pathlib import Path

from buildtool.clients.engine import Engine
from buildtool.clients.engine.loading import PlainLayer, load_layers
from buildtool.core.cache import Cache, require_space
from buildtool.core.files import write_chunks
from buildtool.core.progress import say, step
from buildtool.errors import CheckError
from buildtool.formats.oci.archive import archive_chunks
from buildtool.formats.oci.image import OciImage
from buildtool.formats.oci.layer import Layer
from buildtool.model.image import Image


def write_archive(image: OciImage, name: str, path: Path, cache: Cache) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    require_space((path.parent, image.size))
    with step(f"write {path}"):
        write_chunks(path, archive_chunks(image, name, cache))


def load_image(image: OciImage, name: str, engine: Engine, cache: Cache) -> Image:
    """Load the image under `name`, unless the engine has it, and return the engine's view of it."""
    wanted = image.named(name)
    with cache.lock(name, f"another build of {name}"):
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


def _plain(layer: Layer, cache: Cache) -> PlainLayer:
    size = layer.plain_size or sum(map(len, layer.read_plain(cache)))
    return PlainLayer(diff_id=layer.diff_id, size=size, read=partial(layer.read_plain, cache))
