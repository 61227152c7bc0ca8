"""Reading a wheel's binaries without unpacking it."""

import re
import struct
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import IO

from buildtool.formats import kpack
from buildtool.formats.data import (
    CorruptError,
    Data,
    FileData,
    InflatedData,
    require_inside,
    unpack,
)
from buildtool.formats.elf import Binary, read_binary

# the lengths of the name and of the extra field
_LOCAL_HEADER = struct.Struct("<26xHH")
_LIBRARY = re.compile(r".+\.so(\.\d+)*")
_ASSEMBLER = re.compile(r"ptxas(-\w+)?")
# Real libraries pack to a tenth at the most. Deflate's own limit is about a thousandth.
_BOMB_RATIO = 100
_BOMB_FLOOR = 64 << 20


def worth_reading(path: str) -> bool:
    """Tell whether a path names a shared library, ptxas or a kpack archive."""
    name = path.rpartition("/")[2]
    return bool(
        _LIBRARY.fullmatch(name) or _ASSEMBLER.fullmatch(name) or name.endswith(kpack.SUFFIX)
    )


def read_named(data: Data, path: str) -> Binary | None:
    """Read a binary, using its path to tell whether it is ptxas or a kpack archive."""
    if path.endswith(kpack.SUFFIX):
        return Binary(machine="other", archived=kpack.read_kpack(data))
    return read_binary(data, is_assembler=bool(_ASSEMBLER.fullmatch(path.rpartition("/")[2])))


def list_entries(stream: IO[bytes], size: int) -> list[zipfile.ZipInfo]:
    try:
        entries = zipfile.ZipFile(stream).infolist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError, OSError, zlib.error) as error:
        raise CorruptError(f"it is truncated, or is not a zip archive ({error})") from error
    _refuse_bomb(entries, size)
    return entries


def read_wheel(path: Path, unpacked: Mapping[str, str] | None = None) -> dict[str, Binary]:
    """Return a wheel's binaries by their paths in it. `unpacked` has files with some of them."""
    unpacked = unpacked or {}
    size = path.stat().st_size
    with path.open("rb") as stream:
        entries = list_entries(stream, size)
        whole = FileData(stream.fileno(), 0, size)
        found = {}
        for entry in entries:
            if not worth_reading(entry.filename):
                continue
            try:
                if entry.filename in unpacked:
                    with Path(unpacked[entry.filename]).open("rb") as file:
                        data = FileData(file.fileno(), 0, entry.file_size)
                        binary = read_named(data, entry.filename)
                else:
                    binary = read_named(_open(stream.fileno(), whole, entry), entry.filename)
            except CorruptError as error:
                raise CorruptError(f"{entry.filename}: {error}") from error
            if binary:
                found[entry.filename] = binary
    return found


def _refuse_bomb(entries: list[zipfile.ZipInfo], size: int) -> None:
    if sum(entry.compress_size for entry in entries) > size:
        raise CorruptError("its entries overlap, as in a zip bomb")
    unpacked = sum(entry.file_size for entry in entries)
    claims = [("it", unpacked, size)]
    claims += [
        (e.filename, e.file_size, e.compress_size) for e in entries if worth_reading(e.filename)
    ]
    for what, inflated, packed in claims:
        if inflated > max(_BOMB_FLOOR, packed * _BOMB_RATIO):
            raise CorruptError(
                f"{what} would inflate from {packed} to {inflated} bytes: a zip bomb"
            )


def data_start(whole: Data, entry: zipfile.ZipInfo) -> int:
    """Return the offset at which an entry's stored or deflated bytes begin."""
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise CorruptError(f"compression method {entry.compress_type} is not one that wheels use")
    if entry.header_offset < 0:
        raise CorruptError("the entry starts before the file does")
    lengths = unpack(_LOCAL_HEADER, whole, entry.header_offset, whole.size, "the entry's header")
    start: int = entry.header_offset + _LOCAL_HEADER.size + sum(lengths)
    require_inside("the entry", start, entry.compress_size, whole.size)
    return start


def _open(descriptor: int, whole: Data, entry: zipfile.ZipInfo) -> Data:
    packed = FileData(descriptor, data_start(whole, entry), entry.compress_size)
    if entry.compress_type == zipfile.ZIP_STORED:
        return packed
    return InflatedData(packed, entry.file_size, entry.CRC)
