"""Compressing a whole tar file into a layer in the cache."""

import hashlib
from collections.abc import Collection, Iterable
from dataclasses import replace

from buildtool.core.cache import Cache
from buildtool.formats.oci.compression import compressor
from buildtool.formats.oci.formats import Compression
from buildtool.formats.oci.layer import Layer


def pack_layer(
    plain: Iterable[bytes],
    title: str,
    cache: Cache,
    *,
    compression: Compression = "gzip",
    wanted: Collection[str] | None = None,
) -> Layer:
    """Compress a tar file. With `wanted`, the cache keeps it only if its diff ID is there."""
    digest = hashlib.sha256()
    plain_size = 0
    packer = compressor(compression)
    with cache.scratch() as folder:
        with (folder / "layer").open("wb") as out:
            for chunk in plain:
                digest.update(chunk)
                plain_size += len(chunk)
                out.write(packer.compress(chunk))
            out.write(packer.flush())
            size = out.tell()
        diff_id = f"sha256:{digest.hexdigest()}"
        sha256 = ""
        if wanted is None or diff_id in wanted:
            sha256 = cache.keep(folder / "layer")
    layer = Layer.whole_file(sha256, size, diff_id, title)
    return replace(layer, compression=compression, plain_size=plain_size)


def as_zstd(layer: Layer, cache: Cache) -> Layer:
    """Compress a layer again, with zstd. Its diff ID, and so the image's content key, stays."""
    packed = pack_layer(
        layer.read_plain(cache), layer.title, cache, compression="zstd", wanted=[layer.diff_id]
    )
    if packed.diff_id != layer.diff_id:
        raise layer.damaged(cache)
    return packed
