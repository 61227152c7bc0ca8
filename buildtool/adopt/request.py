"""The arguments of `init`, and what follows from them before the repository is read."""

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from buildtool.clients.git import fetch_commit, find_commit
from buildtool.clients.uv import Access
from buildtool.core.cache import Cache
from buildtool.core.files import user_path
from buildtool.errors import InputError
from buildtool.errors.urls import redact
from buildtool.model.cell import GitSource
from buildtool.model.credentials import FOR_GIT
from buildtool.model.fields import Day, Entry, ProjectName

_GIT_URL = re.compile(r"(https?|ssh|git|file)://.+|[\w.-]+@[\w.-]+:.+")
_SHELL_OPERATORS = {"&&", "||", "|", ";", ">", "2>&1"}
# Two or more parts from the root, alone or in a file: URL. The group is the last part.
_ABSOLUTE_PATH = re.compile(r"(?:file:/*|(?<![^\s`'\"=(]))/(?:[^\s/`'\"]+/+)+([^\s/`'\"]*)")


@dataclass(frozen=True, kw_only=True)
class Request:
    """The arguments of `init`."""

    repository: str
    name: str | None = None
    matrix: Path | None = None
    revision: str | None = None
    files: Sequence[str] = ()
    extras: Sequence[str] = ()
    smoke: str | None = None
    loss: str | None = None
    access: Access = field(default_factory=Access)
    gpus: Sequence[str] = ()
    entries: Sequence[str] = ()
    as_of: str | None = None
    update: bool = False
    # Whether `repair` follows.
    repair: bool = False
    # The files, extras and entries of an earlier run, which hold if these are not given.
    earlier: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def with_earlier(self, root: Path) -> "Request":
        """Return the request with those earlier options that the repository still has."""
        files = [name for name in self.earlier.get("files", ()) if (root / name).is_file()]
        entries = []
        for entry in self.earlier.get("entries", ()):
            if not entry.endswith(".py") or (root / entry).is_file():
                entries.append(entry)
        return replace(self, files=self.files or files, entries=self.entries or entries)

    @property
    def day(self) -> date | None:
        return date.fromisoformat(_checked("--as-of", Day, self.as_of)) if self.as_of else None

    @property
    def checked_entries(self) -> list[str]:
        return [_checked("--entry", Entry, entry) for entry in self.entries]


def refuse_credentials(request: Request) -> None:
    if "://" in request.repository and redact(request.repository) != request.repository:
        raise InputError(
            "this address holds a login or a token, which would end up in the recipe",
            next_step=FOR_GIT,
        )


def project_name(request: Request) -> str:
    """Return the project's name: the one given, or else one made from the repository's."""
    location = request.repository
    if not _GIT_URL.fullmatch(location):
        location = str(user_path(location).resolve())
    last_part = location.rstrip("/").rpartition("/")[2].removesuffix(".git")
    name = request.name
    if name is None:
        name = "-".join(re.findall(r"[a-z0-9]+", last_part.lower()))
    return _checked("--name", ProjectName, name)


def _checked(option: str, kind: Any, value: str) -> str:
    try:
        return str(TypeAdapter(kind).validate_python(value))
    except ValidationError as error:
        context = error.errors()[0]["ctx"]
        raise InputError(f"{option}: {context['problem']}", next_step=context["fix"]) from error


def locate(request: Request, folder: Path) -> tuple[Path, dict[str, Any]]:
    """Return the folder to read, fetching it if need be, and the recipe's `source`."""
    text = request.repository.removeprefix("git+")
    if _GIT_URL.fullmatch(text):
        source = GitSource(address=text, commit=find_commit(text, request.revision), where="init")
        root = fetch_commit(source, "clone it, and give the folder", Cache(), offline=False)
        return root.resolve(), {"git": text, "commit": source.commit}
    root = user_path(request.repository).resolve()
    if not root.is_dir() or request.revision:
        raise InputError(
            "--revision is for a git address" if root.is_dir() else f"{text} is not a folder",
            next_step="give the repository's folder, or its git address",
        )
    return root, {"path": os.path.relpath(root, folder.resolve())}


def without_paths(text: str, root: Path) -> str:
    """Shorten absolute paths, which tell about this machine and hold on no other."""
    return _ABSOLUTE_PATH.sub(r".../\1", _relative_to_root(text, root))


def _relative_to_root(text: str, root: Path) -> str:
    """Make the paths that lie in the repository relative to its top."""
    start = rf"(?<![\w./-]){re.escape(str(root))}"
    text = re.sub(rf"{start}/(?=[\w.])", "", text)
    return re.sub(rf"{start}(?![\w.-])", ".", text)


def smoke_of(request: Request, root: Path) -> dict[str, object] | None:
    """Return the recipe's `smoke` from --smoke and --loss, or None if neither is given."""
    if request.smoke is None and request.loss is None:
        return None
    try:
        words = shlex.split(request.smoke or "")
    except ValueError:
        words = []
    if not words:
        raise InputError(
            "--smoke needs a command, as a shell would take it",
            next_step="write one such as --smoke 'python train.py --steps 30'",
        )
    sets_a_variable = re.match(r"\w+=", words[0])
    if sets_a_variable or not _SHELL_OPERATORS.isdisjoint(words):
        words = ["sh", "-c", str(request.smoke)]
    # In the image, the command starts at the top of the source.
    words = [_relative_to_root(word, root) for word in words]
    smoke: dict[str, object] = {"command": words}
    if request.loss:
        smoke["loss"] = request.loss
    return smoke
