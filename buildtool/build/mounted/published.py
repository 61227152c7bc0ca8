"""A published image as a small image in the engine, and a folder that is mounted as its /opt."""

from collections.abc import Mapping, Sequence
from typing import Any

from buildtool.clients.engine import Engine
from buildtool.clients.engine.loading import load_layers
from buildtool.clients.engine.parts import PlainLayer
from buildtool.core.cache import Cache
from buildtool.fetch.image_layers import UnpackedLayer
from buildtool.formats.oci import formats
from buildtool.formats.oci.image import image_config
from buildtool.model.image import Image
from buildtool.model.plan import REPOSITORY


def is_mostly_system(layer: UnpackedLayer) -> bool:
    return layer.split.rest_size > sum(member.size for member in layer.split.members)


def load_rest(
    layers: Sequence[UnpackedLayer],
    platform: str,
    settings: Mapping[str, Any],
    engine: Engine,
    cache: Cache,
) -> Image:
    """Return an image of all that the layers have outside /opt, which is loaded if need be."""
    rests = [
        PlainLayer(diff_id=layer.split.rest_id, size=layer.split.rest_size, read=layer.read_rest)
        for layer in layers
        if layer.split.rest_size
    ]
    # Without the labels, nothing takes it for the cell's image.
    unlabelled = {key: value for key, value in settings.items() if key != "Labels"}
    titles = [(rest.diff_id, "a published layer, without /opt") for rest in rests]
    config = image_config(platform, unlabelled, titles)
    name = f"{REPOSITORY}/system:{formats.hex_of(formats.digest_of(config))[:16]}-published"
    with cache.lock(name):
        if engine.inspect(name) is None:
            load_layers(engine, name, config, rests, cache)
    return engine.image(name)
