"""The schema of adopting.yaml."""

from typing import Annotated, Literal

from pydantic import Field

from buildtool.core.parsing import Model, matching
from buildtool.model.fields import OneLine, PackageName


class Conda(Model):
    names: dict[str, str] = Field(default_factory=dict)
    programs: dict[str, str] = Field(default_factory=dict)
    native: tuple[str, ...] = ()
    too_large: dict[str, str] = Field(default_factory=dict)
    conda_only: tuple[str, ...] = ()
    program_channels: tuple[str, ...] = ()
    on_index: tuple[str, ...] = ()


class Discovery(Model):
    folders: tuple[str, ...] = ()
    modules: tuple[str, ...] = ()


class OldTorch(Model):
    # It completes a sentence that starts with the package's name.
    why: OneLine
    fixed_in: Annotated[str, matching(r"[0-9]+(\.[0-9]+)*", "a release such as 1.2")] | None = None


class AdoptingFile(Model):
    version: Literal["1"] = "1"
    follow_torch: tuple[str, ...] = ()
    needed_by_torch: tuple[str, ...] = ()
    stack: tuple[str, ...] = ()
    other_systems: tuple[str, ...] = ()
    # Still read from a workspace's file. The shipped table is `needs` in libraries.yaml.
    system: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    conda: Conda = Field(default_factory=Conda)
    repositories: dict[str, str] = Field(default_factory=dict)
    modules: dict[str, str] = Field(default_factory=dict)
    needs_old_torch: dict[PackageName, OldTorch] = Field(default_factory=dict)
    discovery: Discovery = Field(default_factory=Discovery)
