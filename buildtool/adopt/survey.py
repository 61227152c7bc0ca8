"""What the readers have found in a repository, and what they have to say about it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from buildtool.catalog.adopting import AdoptingFile
from buildtool.config.document import read_text
from buildtool.errors import InputError

Role = Literal["requirements", "constraints", "overrides"]
LINUX = {"os_name": "posix", "sys_platform": "linux", "platform_system": "Linux"}
# A user's name alone is a token over HTTP, and no secret over ssh. A password may hold anything.
_LOGIN = re.compile(
    r"(https?://)[^/@\s]+@(?![^/\s]*@)|(://)[^/\s:]+:(?!\d+/)[^\s]*?@(?=[\w.:-]+(?:[/\s`]|$))"
)
_QUERY = re.compile(r"(://[^\s?]+)\?[^\s#`]+")


def without_logins(text: str) -> str:
    """An address's query goes too, since that is where signed addresses hold their token."""
    return _QUERY.sub(r"\1", _LOGIN.sub(r"\1\2", text))


def excerpt(text: str) -> str:
    return without_logins(text)[:80]


@dataclass(frozen=True)
class Note:
    where: str
    text: str


@dataclass(frozen=True, kw_only=True)
class Found:
    requirement: Requirement
    where: str
    role: Role = "requirements"
    # Its name is only that of its repository.
    guessed: bool = False

    @property
    def name(self) -> str:
        return canonicalize_name(self.requirement.name)


@dataclass(frozen=True)
class Local:
    """A package inside the repository, such as `-e .[train]`."""

    folder: Path
    extras: frozenset[str]


@dataclass(kw_only=True)
class Survey:
    root: Path
    facts: AdoptingFile
    found: list[Found] = field(default_factory=list)
    locals: list[Local] = field(default_factory=list)
    own_names: set[str] = field(default_factory=set)
    # The workspace's top pyproject.toml, whose sources hold for its members too.
    uv_workspace: tuple[Path, Mapping[str, Any]] | None = None
    system: set[str] = field(default_factory=set)
    pythons: list[Note] = field(default_factory=list)
    # The extras and groups that were seen, and whether each was taken.
    options: dict[str, bool] = field(default_factory=dict)
    files: list[str] = field(default_factory=list)
    included: set[tuple[Path, Role]] = field(default_factory=set)
    changed: list[Note] = field(default_factory=list)
    dropped: dict[tuple[str, str], list[Note]] = field(default_factory=dict)
    unread: list[Note] = field(default_factory=list)

    def name_of(self, path: Path) -> str:
        return str(path.relative_to(self.root)) if path.is_relative_to(self.root) else str(path)

    def change(self, where: str, text: str) -> None:
        self.changed.append(Note(where, without_logins(text)))

    def drop(self, where: str, name: str, why: str) -> None:
        """Said once for each file and reason, since a freeze has dozens."""
        self.dropped.setdefault((where.rpartition(":")[0], why), []).append(Note(where, name))

    @property
    def changes(self) -> list[Note]:
        groups = [
            Note(notes[0].where, f"left out {', '.join(note.text for note in notes)}: {why}")
            for (_, why), notes in self.dropped.items()
        ]
        return list(dict.fromkeys([*groups, *self.changed]))

    def cannot_read(self, where: str, text: str) -> None:
        if (note := Note(where, without_logins(text))) not in self.unread:
            self.unread.append(note)

    def text(self, path: Path, where: str) -> str | None:
        """`where` is the line that asks for the file."""
        if not path.resolve().is_relative_to(self.root):
            self.cannot_read(where, f"{path.name} lies outside the repository")
        elif not path.is_file():
            self.cannot_read(where, f"there is no file {self.name_of(path)}")
        else:
            try:
                text = read_text(path)
            except InputError as error:
                self.cannot_read(self.name_of(path), f"{error.message}; {error.next_step}")
                return None
            self.files += [] if self.name_of(path) in self.files else [self.name_of(path)]
            return text
        return None

    def line_of(self, path: Path, text: str, *wanted: str) -> str:
        """For the formats whose parsers keep no lines: the first line with one of `wanted`."""
        lines = list(enumerate(text.splitlines(), start=1))
        patterns = [rf"(?<![\w.-]){re.escape(word)}(?![\w-])" for word in wanted]
        about = re.compile(r"\s*(#|(keywords|description|name)\s*=)")
        found = (n for p in patterns for n, t in lines if re.search(p, t) and not about.match(t))
        return f"{self.name_of(path)}:{next(found, 1)}"

    def takes(self, option: str, wanted: frozenset[str]) -> bool:
        taken = canonicalize_name(option) in wanted
        self.options[option] = self.options.get(option, False) or taken
        return taken
