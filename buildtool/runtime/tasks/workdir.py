"""A project's working folder: a copy of its source in the workspace, with all that runs wrote."""

from __future__ import annotations

import errno
import fcntl
import hashlib
import itertools
import json
import os
import shutil
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from .mounts import is_hidden, mounts_in
from .place import REFUSED, WORKDIRS, Refusal
from .record import Record, content, draft_in, list_files, stamp
from .update import Changes, Update, found_at, plan_changes

_MAX_NAMES_SHOWN = 5


@dataclass(frozen=True)
class Source:
    """Where source files come from. `open` is called only if the folder needs some of them."""

    # Stays the same through edits: an image's name, or a working copy's path.
    origin: str
    # Changes whenever a file does.
    identity: str
    open: Callable[[], AbstractContextManager[Path]]

    @classmethod
    def of_folder(cls, folder: Path) -> Source:
        """Return the source that is a plain folder. Its files' stamps are its identity."""
        stamps = {name: stamp(folder / name) for name in list_files(folder)}
        identity = hashlib.sha256(json.dumps([str(folder), stamps]).encode()).hexdigest()
        return cls(origin=str(folder), identity=identity, open=lambda: nullcontext(folder))


def make_ignored(folder: Path) -> None:
    """Make a folder that git ignores, so that no image or snapshot takes it for source."""
    folder.mkdir(parents=True, exist_ok=True)
    rules = folder / ".gitignore"
    # A kill or a full disk may have left the file empty.
    if not rules.exists() or "*" not in rules.read_text(errors="replace").split("\n"):
        with rules.open("a") as stream:
            stream.write("\n*\n")


class WorkingFolder:
    """One project's working folder in a workspace. `say` prints notes and warnings."""

    def __init__(self, workspace: Path, project: str, say: Callable[[str], None]) -> None:
        self.path = workspace / WORKDIRS / project
        # No project's name starts with a dot or an underscore.
        self._state = workspace / WORKDIRS / ".records" / project
        self._record_file = self._state / "record.json"
        self._say = say

    @property
    def is_started(self) -> bool:
        """Tell whether the folder has ever been filled."""
        return self._record_file.exists()

    def holds(self, source: Source) -> bool:
        """Tell whether the folder was last filled from this version of the source."""
        return self.path.is_dir() and Record.read(self._record_file).identity == source.identity

    @contextmanager
    def use(self, source: Source) -> Iterator[Path]:
        """Make the folder hold this source, and mark it as in use meanwhile."""
        self._make()
        origin = hashlib.sha256(os.fsencode(source.origin)).hexdigest()[:16]
        # `lock` lets one run at a time update the folder. A shared lock on `mark`, held until the
        # run ends, shows later runs which source the folder is in use with.
        with (self._state / f"used-by-{origin}").open("a+") as mark:
            with (self._state / "lock").open("a+") as lock:
                if not _lock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB):
                    self._say(f"waiting for another run to update {self.path}")
                    _lock(lock, fcntl.LOCK_EX)
                edited = self._edited_files(source)
                if edited is None:
                    edited = self._update(source, Path(mark.name))
                _lock(mark, fcntl.LOCK_SH)
            if edited:
                self._say(
                    f"note: changed in {self.path}, and used as they are there: "
                    f"{_list_names(edited)}\n"
                    "  delete one to get the source's again"
                )
            yield self.path

    def carry_over(self, earlier: WorkingFolder, left_out: Collection[Path]) -> None:
        """Copy another run's working folder, unless this one has been used. That run is kept."""
        if self.is_started or not earlier.is_started:
            return
        self._make()
        draft = draft_in(self._state)
        mounts = mounts_in(self.path)
        for name in list_files(earlier.path):
            path = earlier.path / name
            if any(part in left_out for part in (path, *path.parents)):
                continue
            if is_hidden(name, mounts) or found_at(self.path, name) is not None:
                continue
            draft.unlink(missing_ok=True)
            shutil.copy2(path, draft, follow_symlinks=False)
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            draft.replace(self.path / name)
        # Last, since it tells the other nodes and a later start that the copy is whole.
        Record.read(earlier._record_file).write(self._record_file)
        self._say(f"copied the working folder {earlier.path}")

    def _make(self) -> None:
        make_ignored(self.path.parent)
        self._state.mkdir(parents=True, exist_ok=True)
        self.path.mkdir(exist_ok=True)

    def _edited_files(self, source: Source) -> list[str] | None:
        """Return the source files that were changed here, or None if an update is needed."""
        record = Record.read(self._record_file)
        if record.identity != source.identity:
            return None
        edited = []
        has_new_stamps = False
        for name, wanted in record.source.items():
            # As text, since making a Path takes longer than the system call.
            now = stamp(f"{self.path}/{name}")
            if now and now == record.stamps.get(name):
                continue
            found = found_at(self.path, name)
            if found is None:
                return None
            if now and content(found) == content(wanted):
                record.stamps[name] = now
                has_new_stamps = True
            else:
                edited.append(name)
        if has_new_stamps:
            # They only save time, so a full disk need not stop the run.
            with suppress(OSError):
                record.write(self._record_file)
        return edited

    def _update(self, source: Source, own_mark: Path) -> list[str]:
        """Bring the source files up to date, and return those that keep the user's edits."""
        record = Record.read(self._record_file)
        aside = self._new_aside()
        update = Update(self.path, record, self._record_file, aside)
        with source.open() as files:
            changes = plan_changes(self.path, record, files)
            self._check_other_runs(changes, source, own_mark)
            try:
                update.apply(changes, files, source.identity)
            finally:
                if update.moved:
                    self._say(
                        f"warning: the source has new versions of {_list_names(update.moved)}; "
                        f"what the working folder had there is now in {aside}"
                    )
        return changes.edited

    def _check_other_runs(self, changes: Changes, source: Source, own_mark: Path) -> None:
        """Refuse to replace the files of a running task with those of another source.

        An edit of its own source reaches it with a warning, as it would in any checkout.
        """
        names = [*changes.replace, *changes.delete]
        marks = [mark for mark in self._state.glob("used-by-*") if _is_locked(mark)]
        if not names or not marks:
            return
        if marks != [own_mark]:
            raise Refusal(
                f"another run is using {self.path}, and {source.origin} differs from its source "
                f"in {_list_names(names)}",
                "wait for that run to end, or give this one another --workspace",
                REFUSED,
            )
        self._say(
            f"warning: a run that is still going on now sees the new {_list_names(names)} too"
        )

    def _new_aside(self) -> Path:
        """Return an unused path for the user's files that an update has to move away."""
        parent = self.path.parent / "_replaced"
        folders = (parent / f"{self.path.name}-{number}" for number in itertools.count(1))
        return next(folder for folder in folders if not os.path.lexists(folder))


def _lock(file: IO[str], mode: int) -> bool:
    """Take a lock, which the kernel drops with its holder. Return False if another has it."""
    try:
        fcntl.flock(file, mode)
    except BlockingIOError:
        return False
    except OSError as error:
        # Some cluster file systems have no locks. A job's nodes all write the same files.
        if error.errno not in (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP):
            raise
    return True


def _is_locked(mark: Path) -> bool:
    with mark.open("a+") as file:
        return not _lock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)


def _list_names(names: Sequence[str]) -> str:
    shown = ", ".join(names[:_MAX_NAMES_SHOWN])
    if len(names) > _MAX_NAMES_SHOWN:
        return f"{shown} and {len(names) - _MAX_NAMES_SHOWN} more"
    return shown
