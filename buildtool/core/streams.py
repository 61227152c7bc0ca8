"""Adapters between files and iterators of chunks."""

import io
from collections.abc import Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import IO, Any

CHUNK = 1 << 20


class _Chunks(io.RawIOBase):
    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks = filter(None, chunks)
        self._left = memoryview(b"")
        self._position = 0

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def readinto(self, buffer: Any) -> int:
        filled = 0
        while filled < len(buffer):
            self._left = self._left or memoryview(next(self._chunks, b""))
            size = min(len(buffer) - filled, len(self._left))
            if not size:
                break
            buffer[filled : filled + size] = self._left[:size]
            self._left = self._left[size:]
            filled += size
        self._position += filled
        return filled


def as_file(chunks: Iterable[bytes]) -> io.BufferedReader:
    """Return a file that reads the chunks. It can tell its position, but not seek."""
    return io.BufferedReader(_Chunks(chunks), 64 << 10)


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
