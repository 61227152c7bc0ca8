"""The two compressions that layers have: gzip, which every engine reads, and zstd."""

from io import BufferedReader
from typing import IO, Any

import zstandard
from zlib_ng import zlib_ng

from buildtool.formats.oci.formats import Compression
from buildtool.formats.zips import INFLATE_ERRORS, gunzip

UNPACK_ERRORS: tuple[type[Exception], ...] = (*INFLATE_ERRORS, zstandard.ZstdError)
_GZIP_MAGIC = b"\x1f\x8b"
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


def decompressed(content: BufferedReader) -> IO[bytes]:
    """Return the tar file in a layer. Like the engines, this goes by the first bytes."""
    start = content.peek(4)
    if start.startswith(_GZIP_MAGIC):
        return gunzip(content)
    if start.startswith(_ZSTD_MAGIC):
        return zstandard.ZstdDecompressor().stream_reader(content, read_across_frames=True)
    return content


def compressor(compression: Compression) -> Any:
    if compression == "zstd":
        return zstandard.ZstdCompressor(level=3).compressobj()
    return zlib_ng.compressobj(2, wbits=31)
