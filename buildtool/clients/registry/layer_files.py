"""Read small files of an image in a registry, without downloading its large layers."""

import tarfile
import tempfile
from collections.abc import Collection, Iterator
from io import BufferedReader
from typing import cast

from buildtool.clients.registry.client import Registry
from buildtool.clients.registry.images import RemoteImage, layers_of
from buildtool.core import progress
from buildtool.core.files import human_size
from buildtool.formats.oci import formats
from buildtool.formats.oci.compression import UNPACK_ERRORS, decompressed

_SMALL_LAYER = 4_000_000
_LARGEST_FILE = 64_000_000
_UNREADABLE: tuple[type[Exception], ...] = (tarfile.TarError, *UNPACK_ERRORS)


def files_by_layer(
    registry: Registry, remote: RemoteImage, paths: Collection[str]
) -> Iterator[dict[str, str]]:
    """Yield the texts that each layer has at these absolute paths. Stop asking once they are found.

    The small layers come first, from the top down, and then the large ones. So a large layer
    may still hold a later version of a file, and the caller must recognise the one it wants.
    """
    with registry.reading(remote.image.name):
        from_top = reversed(layers_of(registry, remote))
        for layer in sorted(from_top, key=lambda layer: layer["size"] > _SMALL_LAYER):
            progress.detail(f"reading layer {layer['digest']}, {human_size(layer['size'])}")
            yield _read_layer(registry, remote.project, layer, paths)


def _read_layer(
    registry: Registry, project: str, layer: formats.Json, paths: Collection[str]
) -> dict[str, str]:
    texts = {}
    with tempfile.TemporaryFile() as blob:
        registry.copy_blob(project, layer, blob)
        blob.seek(0)
        try:
            with tarfile.open(
                fileobj=decompressed(cast(BufferedReader, blob)), mode="r|"
            ) as archive:
                for member in archive:
                    path = "/" + member.name.removeprefix("./").lstrip("/")
                    if path in paths and member.isfile() and member.size <= _LARGEST_FILE:
                        content = archive.extractfile(member)
                        assert content is not None
                        texts[path] = content.read().decode(errors="replace")
        except _UNREADABLE as error:
            problem = (
                f"a layer of type {layer['mediaType']} is no tar file, plain or with gzip or zstd"
            )
            raise ValueError(problem) from error
    return texts
