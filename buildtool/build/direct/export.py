"""Turning tar files, and the layers of an engine's image, into compressed layers in the cache."""

import subprocess
import tarfile
from collections.abc import Collection
from contextlib import suppress
from io import BufferedReader
from typing import IO, cast

from buildtool.clients.engine import Engine
from buildtool.core.cache import Cache
from buildtool.core.streams import chunks_of
from buildtool.formats.oci.compression import decompressed
from buildtool.formats.oci.layer import Layer
from buildtool.formats.oci.packing import pack_layer
from buildtool.model.image import Image

_TITLE = "the system layer"


def pack_tar(plain: IO[bytes], cache: Cache, wanted: Collection[str] | None = None) -> Layer:
    """Compress a tar stream into the cache. With `wanted`, keep it only if its diff ID is there."""
    return pack_layer(chunks_of(plain), _TITLE, cache, wanted=wanted)


def export_layers(engine: Engine, image: Image, cache: Cache) -> tuple[Layer, ...]:
    """Copy an image's layers from the engine into the cache.

    Engines lay out the output of `save` in three ways, so layers are recognised by their hashes.
    """
    layers = {}
    with cache.scratch() as folder, (folder / "errors").open("w+") as errors:
        command = [str(engine.program), "save", image.id]
        with (
            subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors) as process,
            suppress(tarfile.ReadError),
            tarfile.open(fileobj=process.stdout, mode="r|", bufsize=1 << 16) as archive,
        ):
            for member in filter(tarfile.TarInfo.isfile, archive):
                content = cast(BufferedReader, archive.extractfile(member))
                layer = pack_tar(decompressed(content), cache, image.layers)
                layers[layer.diff_id] = layer
        if any(diff_id not in layers for diff_id in image.layers):
            raise engine.failure("save", (folder / "errors").read_text() or "it left layers out")
    return tuple(layers[diff_id] for diff_id in image.layers)
