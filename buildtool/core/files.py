"""Hash files, and write them atomically so that a reader never sees half of one."""

import glob
import hashlib
import json
import os
import secrets
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from buildtool.core.os_errors import writing_to

# Marks a file that is still being written. It is unusual, so that no user's file matches.
DRAFT_SUFFIX = ".buildtool-draft"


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
    if size > 8 << 20 and hasattr(os, "posix_fadvise"):
        with Path(path).open("rb") as stream:
            os.posix_fadvise(stream.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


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
