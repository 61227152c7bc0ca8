"""Convert and check the arguments that several API functions take."""

import os
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from buildtool.config.select import Selection
from buildtool.core.files import user_path
from buildtool.errors import InputError, suggest

StrPath = str | os.PathLike[str]
# Cell ids, projects or globs of them; a Selection; or None for every cell.
Cells = str | Sequence[str] | Selection | None

_Item = TypeVar("_Item")


def as_selection(cells: Cells) -> Selection:
    """Return the Selection that `cells` stands for."""
    if cells is None:
        return Selection()
    if isinstance(cells, Selection):
        return cells
    return Selection(ids=as_tuple(cells))


def as_tuple(values: Sequence[_Item]) -> tuple[_Item, ...]:
    """Return a tuple. A lone string or path is one item, not a sequence of letters."""
    if isinstance(values, str | os.PathLike):
        return (values,)  # type: ignore[return-value]
    return tuple(values)


def absolute(path: StrPath) -> Path:
    """Resolve a path, since an engine or a job reads it from another working folder."""
    return Path(os.path.realpath(path))


def optional_path(path: StrPath | None) -> Path | None:
    """Resolve a path, and leave None as it is."""
    return None if path is None else absolute(path)


def source_folders(sources: Mapping[str, StrPath] | None) -> dict[str, Path]:
    """Return each project's local source folder as a Path."""
    return {project: user_path(os.fspath(path)) for project, path in (sources or {}).items()}


def working_copy(source: StrPath | None) -> Path | None:
    """Resolve the folder that `run` or `launch` copies, and check that it exists."""
    folder = optional_path(source)
    if folder is not None and not folder.is_dir():
        raise InputError(
            f"--source: {folder} is not a folder", next_step="give the folder of your working copy"
        )
    return folder


def require_choice(option: str, value: str | None, choices: Collection[str]) -> None:
    """Raise an InputError unless `value` is None or one of `choices`."""
    if value is not None and value not in choices:
        raise InputError(f"{option}: `{value}` is not a choice", next_step=suggest(value, choices))


def require_at_least(option: str, value: int | None, minimum: int) -> None:
    """Raise an InputError if `value` is a number below `minimum`."""
    if value is not None and value < minimum:
        raise InputError(f"{option}: {value} is too small", next_step=f"give {minimum} or more")


def refuse_beside(option: str, others: Mapping[str, object]) -> None:
    """Fail if one of the `others`, by their flags, was given too."""
    for flag, value in others.items():
        if value:
            raise InputError(f"{option} excludes {flag}", next_step="leave one of them out")
