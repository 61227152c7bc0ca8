"""Splitting a layer in two: its files under /opt, which can be mounted, and a tar of the rest.

The files get numbers for names, and links are only listed. So nothing in a layer decides where on
this host anything is written.
"""

import hashlib
import os
import posixpath
import tarfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Literal, NamedTuple

from buildtool.core.files import write_through
from buildtool.core.streams import CHUNK, ChunkReader

TOP = "opt"
REST = "rest.tar"
WHITEOUT = ".wh."
OPAQUE = ".wh..wh..opq"


class UnsplittableError(Exception):
    """The layer has something that only an engine can reproduce. The message says what."""


class Member(NamedTuple):
    """Something under /opt. `source` is a file's name in the folder, or a link's target."""

    path: str
    kind: Literal["file", "folder", "symlink", "hardlink"]
    mode: int = 0
    source: str = ""
    size: int = 0
    time: int = 0


@dataclass(frozen=True, kw_only=True)
class Split:
    """`rest_id` is the diff ID of the rest, which has a `rest_size` of 0 if there is none."""

    members: list[Member]
    rest_id: str
    rest_size: int


def split_layer(plain: Iterable[bytes], folder: Path) -> Split:
    """Write the two parts of a tar file into `folder`. All of `plain` is read."""
    stream = ChunkReader(plain)
    members: list[Member] = []
    # Not tarfile's stream mode, which copies every byte several times.
    with tarfile.TarFile(fileobj=stream) as layer, (folder / REST).open("wb") as out:
        rest = _Rest(out)
        for entry in iter(layer.next, None):
            path = _normal(entry.name)
            _require_splittable(entry, path)
            if _is_mounted(path):
                members.append(_take(entry, path, stream, folder, str(len(members))))
            else:
                rest.add(entry, stream)
            stream.read(layer.offset - stream.tell())
        while stream.read(CHUNK):
            pass
        return Split(members=members, rest_id=rest.finish(), rest_size=out.tell())


def _normal(name: str) -> str:
    return posixpath.normpath(f"/{name}").lstrip("/")


def _is_mounted(path: str) -> bool:
    return path == TOP or path.startswith(f"{TOP}/")


def _require_splittable(entry: tarfile.TarInfo, path: str) -> None:
    if entry.issparse():
        raise UnsplittableError(f"/{path} is a sparse file")
    if entry.islnk() and _is_mounted(path) != _is_mounted(_normal(entry.linkname)):
        raise UnsplittableError(f"/{path} is a hard link to /{_normal(entry.linkname)}")
    if path in (OPAQUE, f"{WHITEOUT}{TOP}") or (path == TOP and not entry.isdir()):
        raise UnsplittableError(f"one of its layers replaces /{TOP}")
    if _is_mounted(path) and (entry.isdev() or (entry.isreg() and entry.mode & 0o6000)):
        raise UnsplittableError(f"/{path} is a special or a set-id file")


def _take(
    entry: tarfile.TarInfo, path: str, stream: ChunkReader, folder: Path, name: str
) -> Member:
    if entry.isdir():
        return Member(path, "folder")
    if entry.issym():
        return Member(path, "symlink", source=entry.linkname)
    if entry.islnk():
        return Member(path, "hardlink", source=_normal(entry.linkname))
    # The container's user may be another than the owner, who must never lose the right to read.
    mode = 0o755 if entry.mode & 0o100 else 0o644
    time = int(entry.mtime)
    with open(f"{folder}/{name}", "wb") as out:  # noqa: PTH123 (Path is slower)
        write_through(out, _content(entry, stream))
        os.fchmod(out.fileno(), mode)
        os.utime(out.fileno(), (time, time))
    return Member(path, "file", mode, name, entry.size, time)


def _content(entry: tarfile.TarInfo, stream: ChunkReader) -> Iterable[memoryview]:
    size = entry.size if entry.isreg() else 0
    end = stream.tell() + size
    yield from stream.slices(size)
    if stream.tell() != end:
        raise tarfile.ReadError(f"{entry.name} is cut short")


class _Rest:
    """A tar file that is hashed as it is written. Without members it stays empty."""

    def __init__(self, out: IO[bytes]) -> None:
        self._out = out
        self._hash = hashlib.sha256()

    def add(self, entry: tarfile.TarInfo, stream: ChunkReader) -> None:
        self._write(entry.tobuf(tarfile.PAX_FORMAT))
        for chunk in _content(entry, stream):
            self._write(chunk)
        self._write(bytes(-self._out.tell() % tarfile.BLOCKSIZE))

    def finish(self) -> str:
        if self._out.tell():
            self._write(bytes(2 * tarfile.BLOCKSIZE))
        return f"sha256:{self._hash.hexdigest()}"

    def _write(self, data: bytes | memoryview) -> None:
        self._hash.update(data)
        self._out.write(data)
