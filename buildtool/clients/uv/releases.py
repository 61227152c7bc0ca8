"""The releases that uv has chosen, with their files."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from buildtool.clients.uv.settings import without_credentials
from buildtool.model.git_requirement import GitRequirement
from buildtool.model.indexes import NamedIndex


@dataclass(frozen=True, kw_only=True)
class Offer:
    """One file of a release. An index need not give its hash or size."""

    url: str
    sha256: str | None
    size: int | None
    uploaded: date | None = None

    @property
    def filename(self) -> str:
        return unquote(urlsplit(self.url).path.rpartition("/")[2])


@dataclass(frozen=True, kw_only=True)
class Release:
    name: str
    version: str
    offers: tuple[Offer, ...]
    on_index: bool
    git: GitRequirement | None = None
    # None for the user's own indexes, a URL or git.
    index: NamedIndex | None = None

    @property
    def day(self) -> date | None:
        """Return the day on which it came out, if the index says."""
        return min((offer.uploaded for offer in self.offers if offer.uploaded), default=None)


def read_release(package: dict[str, Any]) -> Release:
    """Convert one package of uv's pylock.toml."""
    files = list(package.get("wheels", []))
    for key in ("sdist", "archive"):
        if key in package:
            files.append(package[key])
    offers = [
        Offer(
            url=file.get("url") or Path(file["path"]).absolute().as_uri(),
            sha256=file.get("hashes", {}).get("sha256"),
            size=file.get("size"),
            uploaded=file["upload-time"].date() if "upload-time" in file else None,
        )
        for file in files
    ]
    git = None
    if vcs := package.get("vcs"):
        git = GitRequirement(
            address=without_credentials(vcs["url"]),
            revision=vcs["commit-id"],
            subdirectory=vcs.get("subdirectory"),
        )
    return Release(
        name=package["name"],
        version=package.get("version", ""),
        offers=tuple(offers),
        on_index=not package.keys() & {"archive", "vcs"},
        git=git,
    )
