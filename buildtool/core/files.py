"""Hash files, and write them atomically so that a reader never sees half of one."""

import glob
import hashlib
import json
import os
import secrets
import shutil
import threading
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import IO

from buildtool.core.os_errors import writing_to

# Marks a file that is still being written. It is unusual, so that no user's file matches.
DRAFT_SUFFIX = ".buildtool-draft"
_LARGE_FILE = 8 << 20
_MOST_WRITEBACKS = 32


def sha256_file(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def sha256_json(value: object) -> str:
    text = json.dumps(value, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()


def write_atomically(path: Path, text: str) -> None:
    write_chunks(path, [text.encode()])


def write_chunks(path: Path, chunks: Iterable[bytes]) -> None:
    """Write to a draft beside `path`, then rename the draft over it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}{DRAFT_SUFFIX}")
    try:
        with writing_to(path), draft.open("wb") as stream:
            # There may be no old file, and some file systems have no modes.
            with suppress(OSError):
                shutil.copymode(path, draft)
            stream.writelines(chunks)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def start_writeback(path: Path | str, size: int) -> None:
    """Have Linux begin to store a large file that was just written, without waiting for it.

    Starting a container waits for all that is unwritten on the engine's file system.
    """

    def advise(stream: IO[bytes]) -> None:
        with stream, suppress(OSError):
            os.posix_fadvise(stream.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)

    if size <= _LARGE_FILE or not hasattr(os, "posix_fadvise"):
        return
    # The call blocks while the disk's queue is full. With many blocked, the disk has enough to do.
    if sum(thread.name == "writeback" for thread in threading.enumerate()) < _MOST_WRITEBACKS:
        stream = Path(path).open("rb")  # noqa: SIM115 (the thread closes it)
        threading.Thread(target=advise, name="writeback", args=[stream], daemon=True).start()


def write_through(out: IO[bytes], chunks: Iterable[bytes | memoryview]) -> None:
    """Write to a file, and have Linux store it and free its memory while it grows.

    A gigabyte that is stored all at once stalls every other use of the disk for seconds.
    """
    pending = 0
    for chunk in chunks:
        pending += out.write(chunk)
        if pending > 2 * _LARGE_FILE:
            start_writeback(out.name, pending)
            pending = 0
    out.flush()
    start_writeback(out.name, pending)


def remove_drafts(path: Path) -> None:
    """Remove the drafts of `path` that killed processes left. No writer may be running."""
    for draft in path.parent.glob(f".{glob.escape(path.name)}.*{DRAFT_SUFFIX}"):
        draft.unlink(missing_ok=True)


def user_path(text: str) -> Path:
    """Expand `~`. An unknown `~user` is left as it is, and later reported as a missing path."""
    try:
        return Path(text).expanduser()
    except RuntimeError:
        return Path(text)


def ignored_folder(path: Path) -> Path:
    """Create an output folder that git ignores, so it never enters an image as source."""
    path.mkdir(parents=True, exist_ok=True)
    if not (path / ".gitignore").exists():
        (path / ".gitignore").write_text("*\n", encoding="utf-8")
    return path


def human_size(size: float) -> str:
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if size >= scale:
            return f"{size / scale:.1f} {unit}"
    return f"{size:.0f} B"
