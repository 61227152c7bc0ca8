"""A layer as a list of pieces of cached files, so that the cache holds a wheel's bytes once."""

import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, Self

from buildtool.core.cache import Cache
from buildtool.core.streams import as_file, chunks_of
from buildtool.errors import CheckError
from buildtool.formats.oci import formats

CHUNK = 256 << 10

# The position of a file in `sources`, an offset in that file, and a length.
Piece = tuple[int, int, int]


@dataclass(frozen=True, kw_only=True)
class Layer:
    """`sources` are hashes of cached files. With none, the layer is known only to a registry."""

    digest: str
    diff_id: str
    size: int
    title: str
    sources: tuple[str, ...] = ()
    pieces: tuple[Piece, ...] = ()
    compression: formats.Compression = "gzip"
    # The size of the tar file. It is 0 in the records of release 0.1.0.
    plain_size: int = 0

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        for digest in (data["digest"], data["diff_id"], *(f"sha256:{s}" for s in data["sources"])):
            formats.hex_of(digest)
        return cls(
            digest=data["digest"],
            diff_id=data["diff_id"],
            size=int(data["size"]),
            title=str(data["title"]),
            sources=tuple(data["sources"]),
            pieces=tuple((source, start, length) for source, start, length in data["pieces"]),
            compression="zstd" if data.get("compression") == "zstd" else "gzip",
            plain_size=int(data.get("plain_size", 0)),
        )

    @classmethod
    def whole_file(cls, sha256: str, size: int, diff_id: str, title: str) -> Self:
        return cls(
            digest=f"sha256:{sha256}",
            diff_id=diff_id,
            size=size,
            title=title,
            sources=(sha256,),
            pieces=((0, 0, size),),
        )

    @property
    def descriptor(self) -> formats.Json:
        media_type = f"{formats.PLAIN_LAYER}+{self.compression}"
        return {"mediaType": media_type, "digest": self.digest, "size": self.size}

    def is_in(self, cache: Cache) -> bool:
        return bool(self.sources) and all(cache.has(source, 0) for source in self.sources)

    def read(self, cache: Cache, skip: int = 0) -> Iterator[bytes]:
        """Yield the compressed layer from byte `skip` on, joining small pieces."""
        with ExitStack() as stack:
            files = [stack.enter_context(cache.blob(name).open("rb")) for name in self.sources]
            pending: list[bytes] = []
            room = CHUNK
            for source, start, length in self.pieces:
                position = start + min(skip, length)
                end = start + length
                skip = max(0, skip - length)
                while position < end:
                    data = os.pread(files[source].fileno(), min(room, end - position), position)
                    if not data:
                        raise self.damaged(cache)
                    pending.append(data)
                    position += len(data)
                    room -= len(data)
                    if not room:
                        yield b"".join(pending)
                        pending = []
                        room = CHUNK
            if pending:
                yield b"".join(pending)

    def read_plain(self, cache: Cache) -> Iterator[bytes]:
        """Yield the layer's tar file."""
        # Imported here: a rebuild reads records of layers, and must start quickly.
        from buildtool.formats.oci.compression import UNPACK_ERRORS, decompressed

        try:
            yield from chunks_of(decompressed(as_file(self.read(cache))))
        except UNPACK_ERRORS as error:
            raise self.damaged(cache) from error

    def damaged(self, cache: Cache) -> CheckError:
        """Remove the layer's damaged files from the cache, and return the error to raise."""
        for source in self.sources:
            cache.evict_if_damaged(source)
        return CheckError(
            f"the cache's copy of the layer `{self.title}` was damaged, and has been removed",
            next_step="build again",
        )
