"""Asking uv which releases fit a target."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from buildtool.clients.uv.cutoff import Cutoff
from buildtool.clients.uv.failures import SilentIndexError, UnsatisfiableError
from buildtool.clients.uv.files import IndexTable
from buildtool.clients.uv.named import BUILD
from buildtool.clients.uv.no_builds import Metadata
from buildtool.clients.uv.query import Query
from buildtool.clients.uv.releases import Release
from buildtool.clients.uv.settings import Index, Settings, read_settings
from buildtool.errors import UnreachableError
from buildtool.model.catalog import named_in
from buildtool.model.indexes import NamedIndex
from buildtool.model.target import Target


@dataclass(frozen=True, kw_only=True)
class Access:
    """Where files may come from, besides the cache."""

    offline: bool = False
    wheelhouses: tuple[Path, ...] = ()
    # An index that gave no answer is not waited for again by the next cell.
    silent: list[UnreachableError] = field(default_factory=list, compare=False)

    def remember(self, error: UnreachableError) -> None:
        """Note an index that gave no answer. Another host's silence concerns one cell only."""
        if isinstance(error, SilentIndexError):
            self.silent.append(error)


def resolve(
    requirements: Sequence[str],
    target: Target,
    access: Access,
    *,
    constraints: Sequence[str] = (),
    overrides: Sequence[str] = (),
    prefer: Mapping[str, str] | None = None,
    dependencies: bool = True,
    public: Sequence[str] = (),
    cutoff: Cutoff | None = None,
    indexes: Sequence[NamedIndex] = (),
    metadata: Sequence[Metadata] = (),
    wheels_only: Sequence[str] = (),
    lowest: bool = False,
) -> list[Release]:
    """Return the releases that satisfy `requirements` on the target's Python and platform.

    A package comes from the first index that has it, so that a public one cannot take a private
    one's place. `public` has globs of the names for which that is no danger. A package that is
    meant for one of the named `indexes` comes from that one alone.

    No package's code runs. Where only that could tell, this raises MetadataNeededError.
    """
    if not requirements:
        return []
    if access.silent:
        raise access.silent[0]
    query = Query(
        requirements=requirements,
        target=target,
        settings=_with_wheelhouses(read_settings(), access),
        constraints=constraints,
        overrides=overrides,
        prefer=prefer or {},
        dependencies=dependencies,
        offline=access.offline,
        cutoff=cutoff,
        indexes=indexes,
        wheelhouses=access.wheelhouses,
        metadata=metadata,
        wheels_only=wheels_only,
        lowest=lowest,
    )
    try:
        query, releases = _first_answer(query, public)
        return _without_unasked_builds(query, releases)
    except UnreachableError as error:
        access.remember(error)
        raise


def _first_answer(query: Query, public: Sequence[str]) -> tuple[Query, list[Release]]:
    """Return the query that succeeded and its releases."""
    try:
        return query, query.run()
    except UnsatisfiableError as error:
        if not any(named_in(name, public) for name in error.shadowed):
            raise
        _require_access(error.shadowed[0], query)
    query = replace(query, fall_through=True)
    return query, query.run()


def _require_access(name: str, query: Query) -> None:
    """Fail if an index refuses us, as its packages would otherwise come from the next one."""
    searched = tuple(index for index in query.settings.indexes if not index.table.explicit)
    for place in replace(query.settings, indexes=searched).one_by_one():
        _exists(name, replace(query, settings=place, fall_through=False))


def _without_unasked_builds(query: Query, releases: list[Release]) -> list[Release]:
    """Replace each build that the query does not name by the plain release, if there is one.

    `torch==2.8.0` also matches an extra index's 2.8.0+cu126, which uv even prefers. The lock
    would then depend on the shell that it was written from.
    """
    asked = _asked_builds(query)
    settled: set[str] = set()
    while True:
        pins = []
        for release in releases:
            if release.index:
                continue
            build = BUILD.search(release.version)
            if build and build[0] not in asked and release.on_index and release.name not in settled:
                settled.add(release.name)
                pin = f"{release.name}==={release.version[: build.start()]}"
                if _exists(pin, replace(query, fall_through=True)):
                    pins.append(pin)
        if not pins:
            return releases
        query = replace(query, constraints=[*query.constraints, *pins], fall_through=True)
        releases = query.run()


def _asked_builds(query: Query) -> set[str]:
    """Return the local versions, such as `+cu126`, that the query names."""
    lines = [*query.requirements, *query.constraints, *query.overrides]
    return {build for line in lines for build in BUILD.findall(line.partition("@")[0])}


def _exists(pin: str, query: Query) -> bool:
    """Tell whether the query's indexes have a release that matches `pin`."""
    alone = replace(query, requirements=[pin], constraints=(), overrides=(), dependencies=False)
    try:
        alone.run()
    except UnsatisfiableError:
        return False
    return True


def _with_wheelhouses(settings: Settings, access: Access) -> Settings:
    indexes = list(settings.indexes)
    if access.offline:
        indexes = [index for index in indexes if index.url.startswith("file:")]
    for folder in _folders(access.wheelhouses):
        indexes.append(Index(table=IndexTable(url=folder.absolute().as_uri()), is_links=True))
    return replace(settings, indexes=tuple(indexes))


def _folders(wheelhouses: Sequence[Path]) -> Iterator[Path]:
    for wheelhouse in wheelhouses:
        yield from sorted({wheelhouse, *(path.parent for path in wheelhouse.rglob("*.whl"))})
