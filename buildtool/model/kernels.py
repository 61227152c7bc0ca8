"""The schema of kernels.yaml, and the choice of a kernel's build for a stack."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Annotated, Literal, Self
from urllib.parse import unquote, urlsplit

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import Version
from pydantic import AfterValidator, Field, PositiveInt, model_validator

from buildtool.core.parsing import Model, invalid, matching
from buildtool.model import fields, specs
from buildtool.model.specs import TargetSpec
from buildtool.model.stack import Stack
from buildtool.model.torch_builds import Architecture


def _specifier(text: str) -> str:
    try:
        return str(SpecifierSet(text))
    except InvalidSpecifier:
        raise invalid(f"{text!r} is not a version range", "write one such as <2.11") from None


VersionRange = Annotated[str, AfterValidator(_specifier)]
_Url = Annotated[fields.Address, matching(r"https?://\S+", "an http(s) URL")]
_MACHINES = {"linux/amd64": "x86_64", "linux/arm64": "aarch64"}


def _require_wheel_name(filename: str) -> None:
    try:
        parse_wheel_filename(filename)
    except InvalidWheelFilename:
        raise invalid("`url` does not end in a wheel's name", "correct it", "url") from None


class Fits(Model):
    torch: fields.MinorVersion
    cuda: int
    python: fields.MinorVersion
    cxx11: bool
    platform: Literal["linux/amd64", "linux/arm64"] = "linux/amd64"
    glibc: fields.MinorVersion | None = None


class Prebuilt(Model):
    url: _Url
    sha256: Annotated[str, matching("[0-9a-f]{64}", "64 hexadecimal digits")]
    size: PositiveInt | None = None
    fits: Fits
    # The GPUs that it holds machine code for. Empty if that is unknown.
    architectures: tuple[Architecture, ...] = ()

    @model_validator(mode="after")
    def _is_a_wheel(self) -> Self:
        _require_wheel_name(self.filename)
        return self

    @property
    def filename(self) -> str:
        return unquote(urlsplit(self.url).path.rpartition("/")[2])

    @property
    def version(self) -> str:
        return str(parse_wheel_filename(self.filename)[1])

    def unmet_needs(self, stack: Stack) -> Iterator[str]:
        """Yield each thing that this wheel needs and the stack lacks, such as "Python 3.11"."""
        fits = self.fits
        torch = Version(stack.torch)
        # A vendor's snapshot has the number of the next release but not its symbols.
        if torch.release[:2] != Version(fits.torch).release or torch.is_prerelease:
            yield f"torch {fits.torch}"
        if stack.backend != "cuda" or Version(stack.toolkit).major != fits.cuda:
            yield f"CUDA {fits.cuda}"
        if stack.python != fits.python:
            yield f"Python {fits.python}"
        if stack.cxx11 != fits.cxx11:
            yield "the new C++ ABI" if fits.cxx11 else "the old C++ ABI"
        if stack.platform != fits.platform:
            yield fits.platform
        if fits.glibc and stack.glibc and Version(stack.glibc) < Version(fits.glibc):
            yield f"glibc {fits.glibc}"

    def misfits(self, target: TargetSpec, glibc: str | None) -> Iterator[str]:
        """Call `unmet_needs` with the arguments of release 0.1.0."""
        return self.unmet_needs(replace(Stack.from_spec(target), glibc=glibc))


class PublishedRelease(Model):
    """A release that has a wheel for each pair of the given torches and Pythons."""

    version: fields.Release
    cuda: int
    # How the file's name spells the CUDA version, where that is not the major version.
    cuda_tag: Annotated[str, matching(r"[\w.]+", "a tag such as 118")] | None = None
    torch: Annotated[tuple[fields.MinorVersion, ...], Field(min_length=1)]
    python: Annotated[tuple[fields.MinorVersion, ...], Field(min_length=1)]
    cxx11: bool
    platform: Literal["linux/amd64", "linux/arm64"] = "linux/amd64"
    glibc: fields.MinorVersion | None = None
    architectures: tuple[Architecture, ...] = ()

    def wheel(self, template: str, torch: str, python: str) -> Prebuilt:
        """Return one of the release's wheels. Its `sha256` is empty: locking finds it."""
        url = template.format(
            version=self.version,
            cuda=self.cuda_tag or self.cuda,
            torch=torch,
            python=python.replace(".", ""),
            cxx11=str(self.cxx11).upper(),
            machine=_MACHINES[self.platform],
        )
        fits = Fits.model_construct(
            torch=torch,
            cuda=self.cuda,
            python=python,
            cxx11=self.cxx11,
            platform=self.platform,
            glibc=self.glibc,
        )
        return Prebuilt.model_construct(
            url=url, sha256="", fits=fits, architectures=self.architectures
        )


class Published(Model):
    """Wheels that are known by the pattern of their URLs."""

    url: _Url
    releases: Annotated[tuple[PublishedRelease, ...], Field(min_length=1)]

    @model_validator(mode="after")
    def _names_wheels(self) -> Self:
        first = self.releases[0]
        try:
            wheel = first.wheel(self.url, first.torch[0], first.python[0])
        except (LookupError, ValueError, AttributeError, TypeError):
            fix = "use {version}, {cuda}, {torch}, {python}, {cxx11} and {machine}"
            raise invalid("`url` has an unknown placeholder", fix, "url") from None
        _require_wheel_name(wheel.filename)
        return self

    def nearest_wheels(self, stack: Stack) -> Iterator[Prebuilt]:
        """Yield a wheel of each release: for the stack's torch and Python where it has them."""
        version = Version(stack.torch)
        series = f"{version.major}.{version.minor}"
        for release in self.releases:
            torch = series if series in release.torch else release.torch[-1]
            python = stack.python if stack.python in release.python else release.python[-1]
            yield release.wheel(self.url, torch, python)


class CompileRecipe(Model):
    sdist: Annotated[str, matching(r"[\w.-]+==\d[\w.]*", "NAME==VERSION")] | None = None
    git: fields.GitAddress | None = None
    commit: fields.Commit | None = None
    version: fields.Release | None = None
    backends: tuple[Literal["cuda", "rocm"], ...] = ("cuda",)
    torch: VersionRange = ""
    toolkit: VersionRange = ""
    only_when_asked: bool = False
    nvcc: bool = True
    extension: bool = True
    gigabytes_per_job: PositiveInt = 4
    build_requires: tuple[fields.RequirementText, ...] = ()
    build_env: dict[fields.EnvName, fields.OneLine] = Field(default_factory=dict)
    settings: dict[fields.OneLine, fields.OneLine] = Field(default_factory=dict)
    edits: tuple[specs.EditSpec, ...] = ()
    system: tuple[fields.AptPackage, ...] = ()
    env: dict[fields.EnvName, fields.OneLine] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        git_fields = [self.git, self.commit, self.version]
        is_mixed = self.sdist and any(git_fields)
        is_incomplete = not self.sdist and not all(git_fields)
        if is_mixed or is_incomplete:
            raise invalid(
                "this recipe's source is incomplete or mixed",
                "give `sdist`, or `git` with `commit` and `version`",
            )
        return self

    @property
    def release(self) -> str:
        """Return the version that this recipe builds."""
        return self.version or str(self.sdist).partition("==")[2]

    def unmet_needs(self, stack: Stack) -> Iterator[str]:
        """Yield each thing that this recipe needs and the stack lacks, such as "torch <2.11"."""
        if stack.backend not in self.backends:
            yield " or ".join(self.backends)
        if not SpecifierSet(self.torch).contains(stack.torch, prereleases=True):
            yield f"torch {self.torch}"
        if not SpecifierSet(self.toolkit).contains(stack.toolkit):
            yield f"toolkit {self.toolkit}"

    def misfits(self, target: TargetSpec) -> Iterator[str]:
        """Call `unmet_needs` with the arguments of release 0.1.0."""
        return self.unmet_needs(Stack.from_spec(target))


class KernelSpec(Model):
    requires: tuple[fields.RequirementText, ...] = ("torch",)
    imports: tuple[fields.Module, ...] = ()
    prebuilt: tuple[Prebuilt, ...] = ()
    published: Published | None = None
    compile: tuple[CompileRecipe, ...] = ()

    def build_for(self, stack: Stack, *, asked_to_compile: bool) -> Prebuilt | CompileRecipe | None:
        """Return the newest prebuilt wheel that fits, or else the first recipe that does.

        A wheel with a recorded hash wins over any that is only known to be published.
        """
        if not asked_to_compile:
            wheel = _newest_fitting(self.prebuilt, stack)
            if wheel is None and self.published:
                wheel = _newest_fitting(self.published.nearest_wheels(stack), stack)
            if wheel:
                return wheel
        for recipe in self.compile:
            if recipe.only_when_asked and not asked_to_compile:
                continue
            if not any(recipe.unmet_needs(stack)):
                return recipe
        return None

    def can_compile_for(self, stack: Stack) -> bool:
        """Say whether a recipe fits the stack, and its compiler can be had."""
        recipe = self.build_for(stack, asked_to_compile=True)
        return isinstance(recipe, CompileRecipe) and not (recipe.nvcc and stack.lacks_nvcc)

    def known_code(self, wheel: Prebuilt | None) -> tuple[str, ...]:
        """Return a wheel's architectures. With no wheel, return those that any of them has."""
        if wheel:
            return wheel.architectures
        codes = [code for recorded in self.prebuilt for code in recorded.architectures]
        if self.published:
            codes += [code for release in self.published.releases for code in release.architectures]
        return tuple(dict.fromkeys(codes))

    def choose(
        self, target: TargetSpec, glibc: str | None, *, asked_to_compile: bool
    ) -> Prebuilt | CompileRecipe | None:
        """Call `build_for` with the arguments of release 0.1.0."""
        stack = replace(Stack.from_spec(target), glibc=glibc)
        return self.build_for(stack, asked_to_compile=asked_to_compile)


def _newest_fitting(wheels: Iterable[Prebuilt], stack: Stack) -> Prebuilt | None:
    fitting = [wheel for wheel in wheels if not any(wheel.unmet_needs(stack))]
    return max(fitting, key=lambda wheel: Version(wheel.version), default=None)


class KernelsFile(Model):
    version: Literal["1"] = "1"
    kernels: dict[fields.PackageName, KernelSpec] = Field(default_factory=dict)
