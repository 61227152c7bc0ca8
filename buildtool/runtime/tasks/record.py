"""The record of which files in a working folder are ours, and the checksums that it holds."""

from __future__ import annotations

import hashlib
import json
import os
import socket
import stat
import uuid
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path

from ..probe.backports import readlink

_EXECUTABLE = "+x"
# The checksum of a folder, or of anything else that no source holds.
OTHER = "other"


@dataclass
class Record:
    """Which files of a working folder came from the source. The keys are paths inside it."""

    # Names the source that the folder holds. It is None while an update is under way.
    identity: str | None = None
    # The checksums of that source's files.
    source: dict[str, str] = field(default_factory=dict)
    # What we wrote. An update lists the new content beside the old before it touches a file.
    written: dict[str, list[str]] = field(default_factory=dict)
    # Size and time of the files that were last seen unchanged. They spare an ordinary start the
    # hashing, and never decide whether a file may be replaced.
    stamps: dict[str, list[int]] = field(default_factory=dict)

    @classmethod
    def read(cls, file: Path) -> Record:
        """Read a record. Without a valid one, every file counts as the user's."""
        try:
            data = json.loads(file.read_bytes())
            return cls(
                identity=data["identity"],
                source=dict(data["source"]),
                written=dict(data["written"]),
                stamps=dict(data["stamps"]),
            )
        except (FileNotFoundError, ValueError, LookupError, TypeError):
            return cls()

    def write(self, file: Path) -> None:
        write_whole(file, json.dumps(asdict(self)))


def draft_in(folder: Path) -> Path:
    """Return this host's name for an unfinished file. Locks do not reach across all clusters."""
    return folder / f".draft-{socket.gethostname()}"


def write_whole(file: Path, text: str) -> None:
    """Write a file atomically, so that a kill or a full disk leaves the old content."""
    draft = file.with_name(f".{file.name}-{uuid.uuid4().hex}")
    try:
        with draft.open("w", encoding="utf-8", errors="surrogateescape") as stream:
            stream.write(text)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


def list_files(top: Path) -> Iterator[str]:
    """Yield the names of a folder's files and links, except Python's cached bytecode."""

    def fail(error: OSError) -> None:
        raise error

    for parent, folders, files in os.walk(top, onerror=fail):
        folders[:] = sorted(name for name in folders if name != "__pycache__")
        for name in (*folders, *sorted(files)):
            path = Path(parent, name)
            if path.is_symlink() or path.is_file():
                yield path.relative_to(top).as_posix()


def checksum(path: Path) -> str | None:
    """Return the checksum of a file or a link, or None if nothing is there."""
    try:
        mode = path.lstat().st_mode
    except (FileNotFoundError, NotADirectoryError):
        return None
    if stat.S_ISLNK(mode):
        return f"link {readlink(path)} "
    if not stat.S_ISREG(mode) or not os.access(path, os.R_OK):
        return OTHER
    digest = hashlib.sha256()
    with path.open("rb") as stream:
        while chunk := stream.read(1 << 20):
            digest.update(chunk)
    if mode & stat.S_IXUSR:
        return digest.hexdigest() + _EXECUTABLE
    return digest.hexdigest()


def content(checksum: str | None) -> str | None:
    """Return a checksum without the file's mode, which some file systems do not keep."""
    if checksum and checksum.endswith(_EXECUTABLE):
        return checksum[: -len(_EXECUTABLE)]
    return checksum


def stamp(path: Path | str) -> list[int] | None:
    """Return a file's size and times, or None if nothing is there."""
    try:
        status = os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
