"""Named package indexes, and the schema of catalog/indexes.yaml, which explains each field."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Literal

from pydantic import Field

from buildtool.core.parsing import Model
from buildtool.model.fields import IndexUrl, Name, PackageName


class IndexesFile(Model):
    version: Literal["1"] = "1"
    indexes: dict[Name, IndexUrl] = Field(default_factory=dict)
    packages: dict[Name, tuple[str, ...]] = Field(default_factory=dict)
    local_versions: dict[Name, str] = Field(default_factory=dict)
    always_local: tuple[str, ...] = ()
    placeholders: tuple[str, ...] = ()
    stands_for: dict[PackageName, PackageName] = Field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class NamedIndex:
    """An index from which the packages that match the globs in `packages` come, and no others."""

    name: str
    url: str
    packages: tuple[str, ...] = ()
    # How the local versions of its builds begin, such as cu118.
    local_version: str | None = None


def index_for(package: str, indexes: Sequence[NamedIndex]) -> NamedIndex | None:
    """Return the first index that is meant for a package, or None for the default index."""
    for index in indexes:
        if any(fnmatchcase(package, pattern) for pattern in index.packages):
            return index
    return None
