"""Writing a tar+gzip layer that takes a zip's compressed entries as they are.

A gzip file may be many members in a row, and a member is a raw deflate stream between a fixed
header and a CRC-32 and size: just what a zip entry has. Tar headers and small files go into
members of our own in between. Entries are inflated once, for the layer's uncompressed digest.
"""

import hashlib
import posixpath
import struct
import tarfile
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any

from isal import isal_zlib
from zlib_ng import zlib_ng

from buildtool.core.cache import Cache
from buildtool.formats.data import CorruptError
from buildtool.formats.oci import tar
from buildtool.formats.oci.layer import Layer, Piece
from buildtool.formats.zips import Entry

# Below this, a member of its own costs a reader more than compressing the file again costs us.
SPLICE_FROM = 16 << 10
_GZIP_HEADER = bytes([0x1F, 0x8B, 8, 0, 0, 0, 0, 0, 0, 0xFF])
_STORED_BLOCK = 0xFFFF


def _trailer(crc: int, size: int) -> bytes:
    return struct.pack("<II", crc, size & 0xFFFFFFFF)


class LayerWriter:
    """Writes one layer. Paths are relative to the image's root; folders are added as needed."""

    def __init__(self, own: IO[bytes]) -> None:
        self._own = own
        self._own_size = 0
        self._sources = {"": 0}
        self._pieces: list[Piece] = []
        self._packed = hashlib.sha256()
        self._plain = hashlib.sha256()
        self._plain_size = 0
        self._own_hash = hashlib.sha256()
        self._member: Any = None
        self._crc = self._length = 0
        self._folders = {""}
        self._files: set[str] = set()

    def add_file(self, path: str, mode: int, size: int, chunks: Iterable[bytes]) -> None:
        self._header(path, tarfile.REGTYPE, mode, size)
        for chunk in chunks:
            self._deflate(chunk)
        self._deflate(bytes(-size % tarfile.BLOCKSIZE))

    def add_bytes(self, path: str, mode: int, data: bytes) -> None:
        self.add_file(path, mode, len(data), [data])

    def add_link(self, path: str, target: str) -> None:
        self._header(path, tarfile.SYMTYPE, 0o777, 0, target)

    def add_folder(self, path: str) -> None:
        if path not in self._folders:
            self._header(path, tarfile.DIRTYPE, 0o755, 0)

    def add_entry(self, path: str, mode: int, entry: Entry, sha256: str) -> None:
        """Add a zip entry, by reference if it is large. `sha256` names the cached zip."""
        if entry.size < SPLICE_FROM:
            self.add_bytes(path, mode, entry.read())
            return
        self._header(path, tarfile.REGTYPE, mode, entry.size)
        self._end_member()
        self._put(_GZIP_HEADER)
        source = self._sources.setdefault(sha256, len(self._sources))
        position = entry.start
        end = entry.start + entry.packed_size
        for packed, plain in entry.chunks(_STORED_BLOCK if entry.is_stored else None):
            if entry.is_stored:
                # Uncompressed bytes become deflate's stored blocks, each with this header.
                last = position + len(packed) == end
                self._put(struct.pack("<BHH", last, len(packed), len(packed) ^ 0xFFFF))
            self._plain.update(plain)
            self._append(source, position, packed)
            position += len(packed)
        self._plain_size += entry.size
        self._put(_trailer(entry.crc, entry.size))
        self._deflate(bytes(-entry.size % tarfile.BLOCKSIZE))

    def finish(self, title: str, cache: Cache) -> Layer:
        """End the archive and move our own part of it into the cache."""
        self._deflate(bytes(2 * tarfile.BLOCKSIZE))
        self._end_member()
        self._own.flush()
        own = cache.keep(Path(self._own.name), self._own_hash.hexdigest())
        return Layer(
            digest=f"sha256:{self._packed.hexdigest()}",
            diff_id=f"sha256:{self._plain.hexdigest()}",
            size=sum(length for _, _, length in self._pieces),
            title=title,
            sources=tuple(source or own for source in self._sources),
            pieces=tuple(self._pieces),
            plain_size=self._plain_size,
        )

    def _header(self, path: str, kind: bytes, mode: int, size: int, target: str = "") -> None:
        parent, name = posixpath.split(path)
        if name.startswith(".wh."):
            raise CorruptError(f"{path} would be read as an order to delete a file")
        if path in self._files or path in self._folders:
            raise CorruptError(f"{path} is both a file and a folder")
        self.add_folder(parent)
        if kind == tarfile.DIRTYPE:
            self._folders.add(path)
        else:
            self._files.add(path)
        self._deflate(tar.header(path, kind, mode, size, target))

    def _deflate(self, data: bytes) -> None:
        """Compress data into the current gzip member of our own, starting one if need be."""
        # Not ISA-L, whose output depends on the processor, nor the host's zlib, which varies.
        if self._member is None:
            self._member = zlib_ng.compressobj(1, wbits=-15)
            self._crc = self._length = 0
            self._put(_GZIP_HEADER)
        self._plain.update(data)
        self._plain_size += len(data)
        self._crc = isal_zlib.crc32(data, self._crc)
        self._length += len(data)
        self._put(self._member.compress(data))

    def _end_member(self) -> None:
        if self._member:
            self._put(self._member.flush() + _trailer(self._crc, self._length))
            self._member = None

    def _put(self, data: bytes) -> None:
        """Write bytes to our own file, and add them to the layer."""
        self._own.write(data)
        self._own_hash.update(data)
        self._append(0, self._own_size, data)
        self._own_size += len(data)

    def _append(self, source: int, start: int, data: bytes) -> None:
        """Add a piece of a source to the layer, joining it to the last if they touch."""
        if not data:
            return
        self._packed.update(data)
        if self._pieces:
            last_source, last_start, last_length = self._pieces[-1]
            if last_source == source and last_start + last_length == start:
                self._pieces[-1] = (source, last_start, last_length + len(data))
                return
        self._pieces.append((source, start, len(data)))
