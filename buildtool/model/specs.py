"""The schemas of matrix.yaml and project.yaml."""

import re
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from buildtool.core.parsing import Model, invalid, matching
from buildtool.errors.urls import without_secrets
from buildtool.model.fields import (
    AbsolutePath,
    AptPackage,
    Commit,
    Day,
    Entry,
    EnvName,
    GitAddress,
    ImageName,
    IndexUrl,
    LossPattern,
    MinorVersion,
    Module,
    Name,
    OneLine,
    PackageFolder,
    PackageName,
    ProjectName,
    PythonVersion,
    RelativePath,
    Release,
    RequirementText,
    RunStep,
    TorchRange,
    WaiverReason,
)
from buildtool.model.smoke_inputs import SmokeInput


def _ends_in_shell_line(command: tuple[str, ...]) -> bool:
    """Say whether a command ends as `sh -c LINE` does, which passes no further words on."""
    has_shell = any(PurePosixPath(word).name in ("sh", "bash", "dash") for word in command[:-2])
    return has_shell and bool(re.fullmatch(r"-\w*c", command[-2]))


class TargetSpec(Model):
    backend: Literal["cuda", "rocm"]
    base: ImageName
    python: MinorVersion
    toolkit: MinorVersion
    gpus: tuple[str, ...] = ()
    platform: Literal["linux/amd64", "linux/arm64"] = "linux/amd64"
    glibc: MinorVersion | None = None
    glibcxx: Annotated[str, matching(r"3\.4\.\d{1,3}", "a version such as 3.4.30")] | None = None
    torch: Release | None = None
    cxx11: bool | None = None
    interpreter: AbsolutePath | None = None
    provides: dict[PackageName, Release] = Field(default_factory=dict)
    # The named index that has this torch. None is the default index.
    index: Name | None = None
    python_from: Literal["system", "conda-forge"] = "system"

    @property
    def torch_version(self) -> str:
        return self.torch or self.provides["torch"]

    @model_validator(mode="after")
    def _slim_or_vendor(self) -> Self:
        if bool(self.torch) == bool(self.provides):
            raise invalid(
                "a target needs exactly one of `torch` and `provides`",
                "give `torch` for a slim base, or `provides` and `interpreter` for a vendor's",
            )
        if self.provides and "torch" not in self.provides:
            raise invalid("`provides` lacks torch", "add the base's torch version", "provides")
        if bool(self.provides) != bool(self.interpreter):
            raise invalid(
                "`interpreter` and `provides` go together",
                "give both for a vendor base and neither for a slim one",
            )
        if self.provides and self.python_from != "system":
            raise invalid("a vendor's base has its own Python", "leave it out", "python_from")
        return self


class MatrixSpec(Model):
    version: Literal["1"] = "1"
    extends: Literal["builtin"] | None = None
    targets: dict[Name, TargetSpec] = Field(default_factory=dict)
    # These take part only when `use` lists them, or a command asks for them.
    optional_targets: dict[Name, TargetSpec] = Field(default_factory=dict)
    use: tuple[Name, ...] = ()
    projects: tuple[ProjectName, ...] = ()
    # The third parties whose prebuilt wheels may be locked, from `wheel_sources` in builds.yaml.
    wheels_from: tuple[Name, ...] = ()


class SourceSpec(Model):
    git: GitAddress | None = None
    commit: Commit | None = None
    path: OneLine | None = None
    submodules: bool = False

    @model_validator(mode="after")
    def _git_or_path(self) -> Self:
        if bool(self.git) == bool(self.path) or bool(self.git) != bool(self.commit):
            raise invalid(
                "`source` is incomplete or mixed",
                "write {git: URL, commit: HASH} or {path: FOLDER}",
            )
        if self.path and self.submodules:
            raise invalid(
                "`submodules` is for a git source, and a folder is taken as it is",
                "leave it out, and run `git submodule update --init --recursive` in the folder",
                "submodules",
            )
        return self


class EditSpec(Model):
    file: RelativePath | None = None
    replace: str | None = None
    with_: str | None = Field(default=None, alias="with")
    count: PositiveInt = 1
    patch: RelativePath | None = None

    @model_validator(mode="after")
    def _replacement_or_patch(self) -> Self:
        is_replacement = self.file and self.replace and self.with_ is not None and not self.patch
        is_patch = self.model_fields_set == {"patch"}
        if not is_replacement and not is_patch:
            raise invalid(
                "this edit is incomplete or mixed",
                'write {file, replace, with, count} (with: "" deletes) or {patch: FILE}',
            )
        return self

    def for_display(self) -> Self:
        """Return the edit without the credentials that it takes out of the source."""
        if self.replace is None:
            return self
        return self.model_copy(update={"replace": without_secrets(self.replace)})


class SmokeSpec(Model):
    script: RelativePath | None = None
    command: tuple[str, ...] = ()
    loss: LossPattern | None = None
    devices: tuple[Literal["cpu", "gpu"], ...] = Field(default=("cpu", "gpu"), min_length=1)
    resume: Literal["exact", "continues", "weights", "none"] = "continues"
    steps: int = Field(default=30, ge=4)
    timeout: PositiveInt = 600
    inputs: tuple[SmokeInput, ...] = ()
    # A command that runs first, in the same copy of the source.
    prepare: tuple[str, ...] = ()
    # What is added to `command` to resume. An empty list says that it resumes by itself.
    resume_args: tuple[str, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _commands_resume_only_if_told_how(cls, data: Any) -> Any:
        if not isinstance(data, dict) or data.get("resume_args") is not None:
            return data
        if data.get("command") and not data.get("resume"):
            return {**data, "resume": "none"}
        return data

    @model_validator(mode="after")
    def _script_or_command(self) -> Self:
        if bool(self.script) == bool(self.command) or (self.script and self.loss):
            raise invalid(
                "`smoke` is mixed" if self.script else "`script` is missing",
                "write {script: FILE}, or {command: [WORD, ...], loss: PATTERN}",
            )
        return self

    @model_validator(mode="after")
    def _resume_can_be_judged(self) -> Self:
        if self.resume_args and self.script:
            raise invalid(
                "a smoke script is resumed with --resume", "leave `resume_args` out", "resume_args"
            )
        if self.resume_args and self.resume == "none":
            raise invalid("`resume: none` excludes `resume_args`", "leave one out", "resume")
        if not self.command or self.resume == "none":
            return self
        if self.resume == "exact":
            raise invalid(
                "a command's resume cannot be judged as `exact`",
                "write `continues` with `resume_args`, or use a `script`",
                "resume",
            )
        if "resume_args" not in self.model_fields_set:
            raise invalid(
                "a command's resume cannot be judged without `resume_args`",
                "add the arguments that make it resume, or [] if it does so by itself",
                "resume",
            )
        if self.resume_args and _ends_in_shell_line(self.command):
            raise invalid(
                "`resume_args` would go to the shell, and not to the command in its line",
                """write the command as [sh, -c, 'python train.py "$@"', sh]""",
                "resume_args",
            )
        return self

    @model_validator(mode="after")
    def _inputs_have_their_own_places(self) -> Self:
        places = [entry.to for entry in self.inputs if entry.to]
        for place in places:
            if places.count(place) > 1:
                raise invalid(f"two inputs go to {place}", "give each its own `to`", "inputs")
        return self


class CheckpointSpec(Model):
    glob: str
    complete_when: str | None = None


class TaskSpec(Model):
    command: tuple[str, ...] = Field(min_length=1)
    launcher: Literal["python", "torchrun", "auto", "accelerate", "colossalai", "none"] = "python"
    description: OneLine = ""
    checkpoint: CheckpointSpec | None = None
    resume_args: tuple[str, ...] = ()
    starts_workers: bool | None = None


class WaiverSpec(Model):
    """An error of the audit that the recipe's author knows to be harmless."""

    finding: Literal[
        "gpu-arch-missing",
        "flash-attn-gpu-too-old",
        "wrong-torch-build",
        "cpu-arch-mismatch",
        "torch-abi-mismatch",
        "cuda-runtime-mismatch",
        "glibc-too-old",
        "extension-not-built",
    ]
    package: PackageName
    why: WaiverReason


class Additions(Model):
    """What a recipe and each of its variants and parts can add to a cell."""

    requirements: tuple[RequirementText, ...] = ()
    overrides: tuple[RequirementText, ...] = ()
    constraints: tuple[RequirementText, ...] = ()
    kernels: tuple[PackageName, ...] = ()
    system: tuple[AptPackage, ...] = ()
    env: dict[EnvName, OneLine] = Field(default_factory=dict)
    imports: tuple[Module, ...] = ()
    # The scripts, modules and console scripts that the probe starts.
    entry: tuple[Entry, ...] = ()
    edits: tuple[EditSpec, ...] = ()
    tasks: dict[Name, TaskSpec] = Field(default_factory=dict)
    waive: tuple[WaiverSpec, ...] = ()
    not_secret: tuple[RelativePath, ...] = ()
    # Commands for the image's build, each a line for the shell or a list of words.
    run: tuple[RunStep, ...] = ()


class IndexSpec(Model):
    """An index for the listed packages alone. One that the catalog names needs no `url`."""

    url: IndexUrl | None = None
    packages: tuple[PackageName, ...] = Field(min_length=1)


class StackKeys(Model):
    """What a recipe, or one of its variants, may choose instead of the target's default."""

    torch: TorchRange | None = None
    python: PythonVersion | None = None
    as_of: Day | None = None
    indexes: dict[Name, IndexSpec] = Field(default_factory=dict)


class BuildSpec(Model):
    """What building one package from source needs, beyond what is found out."""

    requires: tuple[RequirementText, ...] = ()
    system: tuple[AptPackage, ...] = ()
    env: dict[EnvName, OneLine] = Field(default_factory=dict)
    settings: dict[OneLine, OneLine] = Field(default_factory=dict)
    # Set if it compiles something, and that was not found out.
    compiler: bool = False
    # Whether its CUDA code is compiled. By default, it is if there is any.
    cuda: bool | None = None
    jobs: PositiveInt | None = None


class BuildKeys(Model):
    """What a recipe, or one of its variants, says about building from source."""

    packages: tuple[PackageFolder, ...] = ()
    # By the package's name, or by its entry in `packages`.
    build: dict[OneLine, BuildSpec] = Field(default_factory=dict)
    # Whether the part `devel` is on by default.
    devel: bool | None = None


class VariantSpec(Additions, StackKeys, BuildKeys):
    targets: tuple[str, ...] = Field(min_length=1)
    why: str
    compile: tuple[PackageName, ...] = ()


class PartSpec(Additions):
    description: OneLine = ""
    default: bool = False
    targets: tuple[str, ...] = ("*",)
    source: SourceSpec | None = None
    python_path: tuple[RelativePath, ...] | None = None


class RecipeSpec(Additions, StackKeys, BuildKeys):
    version: Literal["1"] = "1"
    extends: ProjectName | None = None
    description: str | None = None
    source: SourceSpec | None = None
    python_path: tuple[RelativePath, ...] | None = None
    smoke: SmokeSpec | None = None
    variants: tuple[VariantSpec, ...] = ()
    parts: dict[Name, PartSpec] = Field(default_factory=dict)
    compile: tuple[PackageName, ...] = ()
    exclude: dict[str, str] = Field(default_factory=dict)
    forbid_publish: OneLine | None = None
