"""The schema of builds.yaml: what the catalog knows about building single packages."""

from typing import Annotated, Literal, Self
from urllib.parse import unquote, urlsplit

from packaging.specifiers import SpecifierSet
from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import Version
from pydantic import AfterValidator, Field, PositiveInt, model_validator

from buildtool.core.parsing import Model, invalid, matching
from buildtool.model import fields, specs
from buildtool.model.kernels import VersionRange
from buildtool.model.stack import Stack

_MACHINES = {"linux/amd64": "x86_64", "linux/arm64": "aarch64"}
# Every placeholder of a pattern, with an example of its value.
_EXAMPLE = {
    "version": "2.2.5",
    "series": "2.2",
    "torch": "2.8",
    "torch_tag": "28",
    "torch_release": "2.8.0",
    "cuda": "12",
    "cuda_tag": "128",
    "toolkit": "12.8",
    "python": "311",
    "cxx11": "TRUE",
    "machine": "x86_64",
}


def fill_pattern(pattern: str, version: str, stack: Stack) -> str:
    """Return a pattern with the values of one release on one stack."""
    release = Version(version)
    torch = Version(stack.torch)
    return pattern.format(
        version=release.public,
        series=f"{release.major}.{release.minor}",
        torch=f"{torch.major}.{torch.minor}",
        torch_tag=f"{torch.major}{torch.minor}",
        torch_release=torch.public,
        cuda=stack.toolkit.partition(".")[0],
        cuda_tag=stack.toolkit.replace(".", ""),
        toolkit=stack.toolkit,
        python=stack.python.replace(".", ""),
        cxx11=str(stack.cxx11).upper(),
        machine=_MACHINES[stack.platform],
    )


def wheel_name(url: str) -> str:
    """Return the name under which a wheel is locked. Installers refuse a second `+` in one."""
    filename = unquote(urlsplit(url).path.rpartition("/")[2])
    release, plus, rest = filename.partition("+")
    return release + plus + rest.replace("+", ".")


def _pattern(text: str) -> str:
    try:
        text.format(**_EXAMPLE)
    except (LookupError, ValueError, AttributeError, TypeError):
        known = ", ".join(f"{{{name}}}" for name in _EXAMPLE)
        raise invalid(f"{text!r} has an unknown placeholder", f"use {known}") from None
    return text


_LocalVersion = Annotated[
    str,
    matching(r"(?:[A-Za-z0-9]|\{\w+\})+(?:\.(?:[A-Za-z0-9]|\{\w+\})+)*", "a local version"),
    AfterValidator(_pattern),
]


def _within(version: str, versions: str) -> bool:
    return SpecifierSet(versions).contains(version, prereleases=True)


class WheelPattern(Model):
    """Where a package's own makers publish wheels."""

    url: Annotated[
        fields.Address, matching(r"https?://\S+", "an http(s) URL"), AfterValidator(_pattern)
    ]
    # The releases, and the versions of CUDA, whose wheels are named so.
    versions: VersionRange = ""
    toolkit: VersionRange = ""

    @model_validator(mode="after")
    def _names_a_wheel(self) -> Self:
        try:
            parse_wheel_filename(wheel_name(self.url.format(**_EXAMPLE)))
        except InvalidWheelFilename:
            raise invalid("`url` does not end in a wheel's name", "correct it", "url") from None
        return self

    def fits(self, version: str, stack: Stack) -> bool:
        return _within(version, self.versions) and _within(stack.toolkit, self.toolkit)


class WheelSource(Model):
    """Someone else's index of wheels, which counts only if the matrix names it."""

    # A name in indexes.yaml.
    index: Annotated[fields.OneLine, AfterValidator(_pattern)]
    # Each way in which it spells the local version of the builds for one stack.
    local_versions: tuple[_LocalVersion, ...] = Field(min_length=1)
    packages: tuple[fields.PackageName, ...] = Field(min_length=1)


class Repository(Model):
    """The makers' git repository of a package that they put on no default index."""

    url: fields.GitAddress
    subdirectory: fields.RelativePath | None = None
    # The tag or the commit of each release.
    releases: dict[fields.Release, fields.OneLine] = Field(min_length=1)
    # The versions of CUDA with which it compiles offline.
    toolkit: VersionRange = ""

    def compiles_on(self, stack: Stack) -> bool:
        return _within(stack.toolkit, self.toolkit)


class BuildFacts(specs.BuildSpec):
    """A recipe's `build` entry for the same package is laid over these settings."""

    gigabytes_per_job: PositiveInt = 4
    # Set if compiling takes so long that a recipe must ask for it. It says how long.
    ask: fields.OneLine | None = None
    # Whether the package runs nvcc when it is used, so that its image needs `devel`.
    compiles_at_run_time: bool = False
    # False if a build with CUDA's headers may rightly yield no GPU code.
    gpu_code: bool = True
    wheels: tuple[WheelPattern, ...] = ()
    git: Repository | None = None
    # The releases that have compiled code. `ask` and prebuilt wheels are for these alone.
    versions: VersionRange = ""
    # The extras that `kernels: [NAME]` requires.
    extras: tuple[fields.PackageName, ...] = ()
    # What has been run of it, for the manual.
    tested: fields.OneLine = "nothing"

    def covers(self, version: str) -> bool:
        return _within(version, self.versions)

    def with_entry(self, entry: specs.BuildSpec) -> Self:
        """Return these settings with a recipe's. Lists are joined, and other values replaced."""
        values = {
            "requires": self.requires + entry.requires,
            "system": self.system + entry.system,
            "env": self.env | entry.env,
            "settings": self.settings | entry.settings,
            "compiler": self.compiler or entry.compiler,
            "cuda": self.cuda if entry.cuda is None else entry.cuda,
            "jobs": entry.jobs or self.jobs,
        }
        return self.model_copy(update=values)


class BuildsFile(Model):
    version: Literal["1"] = "1"
    builds: dict[fields.PackageName, BuildFacts] = Field(default_factory=dict)
    wheel_sources: dict[fields.Name, WheelSource] = Field(default_factory=dict)
    # The requirement behind each module or program that a build may use without declaring it.
    modules: dict[fields.Module, fields.RequirementText] = Field(default_factory=dict)
    programs: dict[fields.OneLine, fields.RequirementText] = Field(default_factory=dict)
    # The Debian package behind each header or program that a build may lack.
    system: dict[fields.OneLine, fields.AptPackage] = Field(default_factory=dict)
