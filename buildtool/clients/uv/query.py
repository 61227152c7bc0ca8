"""One run of uv's resolver: its input files, its arguments and its result."""

import tempfile
import tomllib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from buildtool.clients.uv import named
from buildtool.clients.uv.cutoff import Cutoff
from buildtool.clients.uv.failures import UnsatisfiableError, failure
from buildtool.clients.uv.no_builds import Metadata, refused_build, refusing_python
from buildtool.clients.uv.program import run_uv
from buildtool.clients.uv.releases import Offer, Release, read_release
from buildtool.clients.uv.settings import Index, Settings
from buildtool.model.indexes import NamedIndex, index_for
from buildtool.model.target import Target

MACHINES = {"linux/amd64": "x86_64", "linux/arm64": "aarch64"}
# Old enough for any vendor base whose glibc is not declared, new enough for torch's wheels.
_SAFE_GLIBC = "2.28"


def glibc_minor(target: Target) -> int:
    return int((target.glibc or _SAFE_GLIBC).partition(".")[2])


class _NeededError(Exception):
    """The resolution needs these packages of named indexes."""

    def __init__(self, names: set[str]) -> None:
        self.names = names


@dataclass(frozen=True, kw_only=True)
class Query:
    """One run of uv's resolver."""

    requirements: Sequence[str]
    target: Target
    settings: Settings
    constraints: Sequence[str] = ()
    overrides: Sequence[str] = ()
    prefer: Mapping[str, str] = field(default_factory=dict)
    dependencies: bool = True
    offline: bool = False
    # Go on to later indexes when the first that has a package has no version that fits.
    # uv then also passes over an index that refuses it, without a word.
    fall_through: bool = False
    cutoff: Cutoff | None = None
    indexes: Sequence[NamedIndex] = ()
    # Offline, these stand in for the named indexes.
    wheelhouses: Sequence[Path] = ()
    # Of the releases that do not state theirs. Any other such release ends the run.
    metadata: Sequence[Metadata] = ()
    # The packages whose sdists do not count, or `:all:`.
    wheels_only: Sequence[str] = ()
    # Take the oldest release of each requirement instead of the newest.
    lowest: bool = False

    def run(self) -> list[Release]:
        """Resolve, with each package of a named index from that index. `named` explains how."""
        by_url = named.given_by_url([*self.requirements, *self.constraints, *self.overrides])
        # Whether a requirement with a marker counts is for uv to say.
        needed = {named.name_of(line) for line in self.requirements if ";" not in line}
        with tempfile.TemporaryDirectory(prefix="buildtool-") as name:
            folder = Path(name)
            while True:
                tied = self._meant_for_indexes(needed - by_url)
                try:
                    releases = self._run_once(tied, by_url, folder)
                except _NeededError as error:
                    needed |= error.names
                    continue
                found = {release.name for release in releases if release.on_index}
                if self._meant_for_indexes(found).keys() <= needed:
                    return releases
                needed |= found

    def _meant_for_indexes(self, names: set[str]) -> dict[str, NamedIndex]:
        meant = {}
        for name in sorted(names):
            index = index_for(name, self.indexes)
            if index:
                meant[name] = index
        return meant

    def _run_once(
        self, tied: Mapping[str, NamedIndex], by_url: set[str], folder: Path
    ) -> list[Release]:
        """Run uv with the packages in `tied` as requirements on their indexes."""
        settings = self.settings
        if self.offline and tied:
            settings = named.with_links_alone(settings, folder / "empty")
        sources = {}
        for name, index in tied.items():
            sources[name] = self._source(index, folder)
            settings = settings.including(sources[name])
        overrides, chosen = self._overrides(tied, by_url, folder)
        settled = {*tied, *by_url}
        lists = {
            "requirements.txt": self.requirements,
            "constraints.txt": [*self.constraints, *named.traps(self.indexes, settled, folder)],
            "overrides.txt": overrides,
        }
        for filename, lines in lists.items():
            (folder / filename).write_text("\n".join(lines), encoding="utf-8")
        output = folder / "pylock.toml"
        output.write_text(_preferences(self.prefer), encoding="utf-8")
        arguments = self._arguments(tied)
        if tied:
            project = named.pyproject(sources, settings)
            (folder / "pyproject.toml").write_text(project, encoding="utf-8")
            arguments.append("pyproject.toml")

        known = {"dependency-metadata": [metadata.as_setting() for metadata in self.metadata]}
        result = run_uv(
            arguments, folder, self._git_variables(), settings=settings, more_settings=known
        )
        if result.returncode:
            if needed := refused_build(result.stderr):
                raise needed
            lacking = named.needed_names(result.stderr, self.indexes)
            if lacking - settled:
                raise _NeededError(lacking - settled)
            error = failure(result.stderr, settings)
            if isinstance(error, UnsatisfiableError):
                for name in sorted(lacking & tied.keys()):
                    error.detail += f"\n{name} comes from the index `{tied[name].name}` alone."
            raise error
        releases = []
        for package in tomllib.loads(output.read_text(encoding="utf-8")).get("packages", []):
            release = replace(read_release(package), index=tied.get(package["name"]))
            releases.append(chosen.get(release.name, release))
        return releases

    def _git_variables(self) -> dict[str, str]:
        """Let local repositories have local submodules, which git would refuse to uv."""
        from_git = [line for line in (*self.requirements, *self.overrides) if "git+" in line]
        if from_git and all("git+file:" in line for line in from_git):
            return {"GIT_ALLOW_PROTOCOL": "file:git:http:https:ssh"}
        return {}

    def _source(self, index: NamedIndex, folder: Path) -> Index:
        if self.offline:
            return named.from_wheelhouses(index, self.wheelhouses, folder / f"index-{index.name}")
        return self.settings.named(index.name, index.url)

    def _overrides(
        self, tied: Mapping[str, NamedIndex], by_url: set[str], folder: Path
    ) -> tuple[list[str], dict[str, Release]]:
        """Return the overrides, and the releases that were chosen for those of `tied`.

        An override would untie a package from its index, so it is resolved first, to a file.
        """
        lines = []
        chosen = {}
        for line in self.overrides:
            name = named.name_of(line)
            if name not in tied:
                lines.append(line)
                continue
            alone = replace(self, requirements=[line], overrides=(), dependencies=False)
            (release,) = alone._run_once({name: tied[name]}, by_url, folder)
            chosen[name] = release
            requirement = Requirement(line)
            requirement.specifier = SpecifierSet()
            requirement.url = _file_for(release, self.target).url
            lines.append(str(requirement))
        return lines, chosen

    def _arguments(self, tied: Collection[str]) -> list[str]:
        stack = self.target.stack
        glibc = min(glibc_minor(self.target), 40)
        arguments = [
            *("pip", "compile", "requirements.txt", "--quiet", "--output-file", "pylock.toml"),
            *("--constraints", "constraints.txt", "--overrides", "overrides.txt"),
            *("--python", str(refusing_python()), "--no-build-isolation"),
            *("--python-version", stack.python),
            *("--python-platform", f"{MACHINES[stack.platform]}-manylinux_2_{glibc}"),
        ]
        arguments += [f"--only-binary={name}" for name in self.wheels_only]
        if self.lowest:
            arguments.append("--resolution=lowest-direct")
        if not self.dependencies:
            arguments.append("--no-deps")
        if self.offline:
            arguments.append("--offline")
        if self.offline and not tied:
            arguments.append("--no-index")
        if self.fall_through:
            arguments.append("--index-strategy=unsafe-first-match")
        if self.cutoff:
            # Vendors' indexes may lack upload times.
            exceptions = {**self.cutoff.exceptions, **dict.fromkeys(tied)}
            arguments += replace(self.cutoff, exceptions=exceptions).arguments()
        return arguments


def _file_for(release: Release, target: Target) -> Offer:
    """Return a file from which uv can read the release's metadata for the target."""
    python = "cp" + target.stack.python.replace(".", "")
    machine = MACHINES[target.stack.platform]

    def fit(offer: Offer) -> tuple[bool, bool]:
        return machine in offer.filename, f"-{python}-{python}-" in offer.filename

    return max(release.offers, key=fit)


def _preferences(versions: Mapping[str, str]) -> str:
    """Return a lock with these versions. uv keeps them wherever they still fit."""
    pins = [f'{{name = "{name}", version = "{version}"}}' for name, version in versions.items()]
    return f'lock-version = "1.0"\ncreated-by = "buildtool"\npackages = [{", ".join(pins)}]\n'
