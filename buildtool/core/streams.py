"""Adapters between files and iterators of chunks."""

import io
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import IO, Any

CHUNK = 1 << 20


class ChunkReader(io.RawIOBase):
    """A file that reads chunks. It can tell its position, but not seek."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks = filter(None, chunks)
        self._left = memoryview(b"")
        self._position = 0

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def slices(self, size: int) -> Iterator[memoryview]:
        """Yield the next `size` bytes without copying them, or all that are left."""
        while size > 0:
            self._left = self._left or memoryview(next(self._chunks, b""))
            if not self._left:
                return
            taken = self._left[:size]
            self._left = self._left[size:]
            self._position += len(taken)
            size -= len(taken)
            yield taken

    def readinto(self, buffer: Any) -> int:
        filled = 0
        for taken in self.slices(len(buffer)):
            buffer[filled : filled + len(taken)] = taken
            filled += len(taken)
        return filled


def as_file(chunks: Iterable[bytes]) -> io.BufferedReader:
    """Return a buffered file that reads the chunks."""
    return io.BufferedReader(ChunkReader(chunks), 64 << 10)


def chunks_of(stream: IO[bytes]) -> Generator[bytes, None, None]:
    while chunk := stream.read(CHUNK):
        yield chunk


def read_ahead(chunks: Iterable[bytes]) -> Generator[bytes, None, None]:
    """Yield the chunks, while another thread makes the next one."""
    source = iter(chunks)
    with ThreadPoolExecutor(1) as pool:
        following = pool.submit(next, source, None)
        while (chunk := following.result()) is not None:
            following = pool.submit(next, source, None)
            yield chunk
