"""Finding locked files on the indexes.

A lock pins each file's hash, so any of the user's indexes may supply the file. uv stops at the
first that has the release, whichever files it has there; the others are then asked one by one.
A file of a named index is looked for on that index alone.
"""

from collections.abc import Sequence
from dataclasses import replace

from buildtool.clients.uv import Access, Offer, UnsatisfiableError
from buildtool.clients.uv.failures import redirect_advice
from buildtool.clients.uv.query import Query
from buildtool.clients.uv.settings import Settings, read_settings
from buildtool.errors import HostError, InputError, UnreachableError
from buildtool.model.lock import Package
from buildtool.model.target import Target

_ADVICE = "use an index or a --wheelhouse that has them, or run `buildtool lock --upgrade`"


def find_files(packages: Sequence[Package], target: Target, access: Access) -> dict[str, list[str]]:
    """Return the URLs to try for each file name, the likeliest first."""
    by_index: dict[str | None, list[Package]] = {}
    for package in packages:
        by_index.setdefault(package.index, []).append(package)
    urls: dict[str, list[str]] = {}
    for name, group in by_index.items():
        if name:
            urls |= _on_named_index(name, group, target)
        else:
            urls |= _on_own_indexes(group, target, access)
    return urls


def _on_named_index(name: str, packages: Sequence[Package], target: Target) -> dict[str, list[str]]:
    url = packages[0].index_url
    if url is None:
        raise InputError(
            f"{packages[0].filename} is locked from the unknown index `{name}`",
            next_step=redirect_advice(name),
        )
    settings = read_settings()
    index = settings.named(name, url).changed(default=True, explicit=False)
    search = _Search(packages, target)
    search.ask(replace(settings, indexes=(index,), no_index=False), singly=True)
    absent = [package for package in packages if not search.offers[package.filename]]
    if absent:
        raise search.error or HostError(
            f"the index `{name}` lacks locked files",
            detail=some_filenames(absent),
            next_step=_ADVICE,
        )
    return {package.filename: search.urls(package) for package in packages}


def _on_own_indexes(
    packages: Sequence[Package], target: Target, access: Access
) -> dict[str, list[str]]:
    if access.silent:
        raise access.silent[0]
    settings = read_settings()
    search = _Search(packages, target)
    search.ask(settings, singly=False)
    indexes = settings.one_by_one()
    if len(indexes) > 1:
        for index in indexes:
            search.ask(index, singly=True)

    absent = [package for package in packages if not search.offers[package.filename]]
    if absent and search.error:
        if isinstance(search.error, UnreachableError):
            access.remember(search.error)
        raise search.error
    if absent and search.explanation and len(indexes) == 1:
        raise HostError(
            "the index lacks locked releases", detail=search.explanation, next_step=_ADVICE
        )
    if absent:
        raise HostError(
            "the index lacks locked files", detail=some_filenames(absent), next_step=_ADVICE
        )
    return {package.filename: search.urls(package) for package in packages}


def some_filenames(packages: Sequence[Package], most: int = 5) -> str:
    lines = [package.filename for package in packages[:most]]
    if len(packages) > most:
        lines.append(f"and {len(packages) - most} more")
    return "\n".join(lines)


class _Search:
    """What the indexes have offered so far, and why they have not offered more."""

    def __init__(self, packages: Sequence[Package], target: Target) -> None:
        self.packages = packages
        self.target = target
        self.offers: dict[str, list[Offer]] = {package.filename: [] for package in packages}
        # An index that is down or refuses us matters only if no other has the file.
        self.error: HostError | None = None
        self.explanation = ""

    def ask(self, settings: Settings, *, singly: bool) -> None:
        """Ask for each file that has no offer with its hash yet.

        One absent release fails a whole batch. With `singly`, its packages are then asked alone.
        """
        wanted = [package for package in self.packages if not self._urls_with_hash(package)]
        try:
            while wanted:
                # uv takes one version of a package at a time; a build tool may be pinned at two.
                batch = list({_index_name(package): package for package in wanted}.values())
                wanted = [package for package in wanted if package not in batch]
                succeeded = self._collect(batch, settings)
                if not succeeded and singly and len(batch) > 1:
                    for package in batch:
                        self._collect([package], settings)
        except HostError as error:
            self.error = self.error or error

    def urls(self, package: Package) -> list[str]:
        """Return the URLs to try for a file, the likeliest first."""
        matching = self._urls_with_hash(package)
        if matching:
            return [matching[0]]
        # An offer with another hash stays, last, so that its download reports the wrong hash.
        offers = sorted(self.offers[package.filename], key=lambda offer: bool(offer.sha256))
        return list(dict.fromkeys(offer.url for offer in offers))

    def _urls_with_hash(self, package: Package) -> list[str]:
        offers = self.offers[package.filename]
        return [offer.url for offer in offers if offer.sha256 == package.sha256]

    def _collect(self, packages: Sequence[Package], settings: Settings) -> bool:
        """Note the offers for the packages, and say whether all their releases were found."""
        query = Query(
            # Exactly: `==` would also take a build with a local version, such as +cu128.
            requirements=[f"{_index_name(package)}==={package.version}" for package in packages],
            target=self.target,
            settings=settings,
            dependencies=False,
            # Not for a single index, where it would only hide a refusal.
            fall_through=len(settings.one_by_one()) > 1,
        )
        try:
            releases = query.run()
        except UnsatisfiableError as error:
            self.explanation = error.detail
            return False
        for release in releases:
            for offer in release.offers:
                if offer.filename in self.offers:
                    self.offers[offer.filename].append(offer)
        return True


def _index_name(package: Package) -> str:
    """Return the name on the index. A kernel may be compiled from another package's sdist."""
    if package.kernel:
        return package.filename.partition(f"-{package.version}")[0]
    return package.name
