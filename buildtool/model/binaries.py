"""The schema of catalog/binaries.yaml, which explains each field."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from buildtool.core.parsing import Model, invalid, matching
from buildtool.model.fields import PackageName
from buildtool.model.kernels import VersionRange

Dotted = Annotated[str, matching(r"\d+(\.\d+)*", "a version such as 570.26")]


def _two_groups(pattern: str) -> str:
    try:
        if re.compile(pattern).groups == 2:
            return pattern
    except re.error:
        pass
    raise invalid(f"{pattern!r} is not valid here", "write a regular expression with two groups")


class TooOld(Model):
    below: int
    kind: str


class Extension(Model):
    module: str
    backends: tuple[Literal["cuda", "rocm"], ...] = ("cuda", "rocm")
    too_old: TooOld | None = None


class Drivers(Model):
    runtime: dict[int, Dotted] = Field(default_factory=dict)
    toolkit: dict[Dotted, Dotted] = Field(default_factory=dict)
    arch: dict[str, Dotted] = Field(default_factory=dict)
    ptx: dict[Dotted, Dotted] = Field(default_factory=dict)


class KnownIssue(Model):
    package: PackageName
    versions: VersionRange = ""
    archs: tuple[
        Annotated[str, matching(r"sm_\d+|gfx\w+", "an architecture such as sm_120")], ...
    ] = ()
    beside: dict[PackageName, VersionRange] = Field(default_factory=dict)
    problem: str
    fix: str


class BinariesFile(Model):
    version: Literal["1"] = "1"
    dispatching: tuple[str, ...] = ()
    ignored: tuple[str, ...] = ()
    on_request: tuple[str, ...] = ()
    rarely_use_numpy: tuple[str, ...] = ()
    alternatives: tuple[Annotated[str, AfterValidator(_two_groups)], ...] = ()
    extensions: dict[str, Extension] = Field(default_factory=dict)
    known_issues: dict[str, KnownIssue] = Field(default_factory=dict)
    drivers: Drivers = Field(default_factory=Drivers)
    generic: dict[str, tuple[str, ...]] = Field(default_factory=dict)
