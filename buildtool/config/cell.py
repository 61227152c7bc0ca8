"""Targets and cells: the layers of configuration, resolved into frozen values."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Generic, TypeVar

from buildtool.catalog import Gpu
from buildtool.config.document import Document, KeyPath
from buildtool.config.schema import Additions, EditSpec, RecipeSpec, SmokeSpec, TargetSpec, TaskSpec
from buildtool.errors import InputError
from buildtool.files import user_path

T = TypeVar("T")

SLIM_INTERPRETER = "/opt/venv/bin/python"
# Debian 12's.
SLIM_GLIBC, SLIM_GLIBCXX = "2.36", "3.4.30"


@dataclass(frozen=True, kw_only=True)
class Located(Generic[T]):
    """A value with the `file:line` that it came from, and that file's folder."""

    value: T
    where: str
    folder: Path


@dataclass(frozen=True, kw_only=True)
class Target:
    name: str
    spec: TargetSpec
    gpus: tuple[Gpu, ...]
    where: str

    @property
    def is_vendor(self) -> bool:
        return bool(self.spec.provides)

    @property
    def torch(self) -> str:
        return self.spec.torch or self.spec.provides["torch"]

    @property
    def interpreter(self) -> str:
        return self.spec.interpreter or SLIM_INTERPRETER

    @property
    def glibc(self) -> str | None:
        """The base's glibc; unknown for a vendor base that does not declare it."""
        return self.spec.glibc or (None if self.is_vendor else SLIM_GLIBC)

    @property
    def glibcxx(self) -> str | None:
        return self.spec.glibcxx or (SLIM_GLIBCXX if self.glibc == SLIM_GLIBC else None)

    def serves(self, gpu: Gpu) -> bool:
        """Whether a listed GPU runs the same code. A bare architecture fits any host."""
        return any(gpu.arch == own.arch and gpu.host in (own.host, None) for own in self.gpus)


@dataclass(frozen=True, kw_only=True)
class GitSource:
    address: str
    commit: str
    where: str


@dataclass(frozen=True, kw_only=True)
class LocalSource:
    folder: Path
    where: str


@dataclass(frozen=True, kw_only=True)
class Recipe:
    spec: RecipeSpec
    document: Document

    def locate(self, value: T, *keys: str | int) -> Located[T]:
        return Located(value=value, where=self.document.where(*keys), folder=self.folder)

    @property
    def folder(self) -> Path:
        return self.document.path.parent


@dataclass(frozen=True, kw_only=True)
class Cell:
    project: str
    target: Target
    excluded: str | None
    description: str
    folders: tuple[Path, ...]
    source: GitSource | LocalSource | None
    python_path: tuple[str, ...]
    smoke: Located[SmokeSpec] | None
    requirements: tuple[Located[str], ...]
    overrides: tuple[Located[str], ...]
    kernels: tuple[Located[str], ...]
    edits: tuple[Located[EditSpec], ...]
    system: tuple[str, ...]
    imports: tuple[str, ...]
    env: Mapping[str, str]
    tasks: Mapping[str, TaskSpec]
    local: bool = False

    @property
    def id(self) -> str:
        return f"{self.project}:{self.target.name}"

    @property
    def tag(self) -> str:
        return self.target.name + ("-local" if self.local else "")


def make_cell(project: str, recipes: Sequence[Recipe], target: Target) -> Cell:
    """Lay `recipes` (the extended one first) and their matching variants over one another."""
    layers = [layer for recipe in recipes for layer in _layers(recipe, target)]

    def added(key: str) -> tuple[Located[T], ...]:
        return tuple(
            recipe.locate(value, *keys, key, index)
            for recipe, keys, additions in layers
            for index, value in enumerate(getattr(additions, key))
        )

    def last(key: str) -> Recipe | None:
        return next((r for r in reversed(recipes) if getattr(r.spec, key) is not None), None)

    reasons = [
        reason
        for recipe in recipes
        for pattern, reason in recipe.spec.exclude.items()
        if fnmatchcase(target.name, pattern)
    ]
    described, paths, smoke = last("description"), last("python_path"), last("smoke")
    cell = Cell(
        project=project,
        target=target,
        excluded=(reasons[-1] or "no reason given") if reasons else None,
        description=" ".join((described.spec.description or "").split()) if described else "",
        folders=tuple(recipe.folder for recipe in recipes),
        source=_source(last("source")),
        python_path=(paths.spec.python_path or ()) if paths else (".",),
        smoke=smoke.locate(smoke.spec.smoke, "smoke") if smoke and smoke.spec.smoke else None,
        requirements=added("requirements"),
        overrides=added("overrides"),
        kernels=added("kernels"),
        edits=added("edits"),
        system=tuple(sorted({name for _, _, layer in layers for name in layer.system})),
        imports=tuple(dict.fromkeys(name for _, _, layer in layers for name in layer.imports)),
        env={name: value for _, _, layer in layers for name, value in layer.env.items()},
        tasks={name: task for _, _, layer in layers for name, task in layer.tasks.items()},
    )
    if cell.edits and cell.source is None:
        raise InputError(
            f"{cell.edits[0].where}: there is no source to edit",
            next_step="add `source` to the recipe, or remove the edit",
        )
    return cell


def _layers(recipe: Recipe, target: Target) -> Iterator[tuple[Recipe, KeyPath, Additions]]:
    yield recipe, (), recipe.spec
    for index, variant in enumerate(recipe.spec.variants):
        if any(fnmatchcase(target.name, pattern) for pattern in variant.targets):
            yield recipe, ("variants", index), variant


def _source(recipe: Recipe | None) -> GitSource | LocalSource | None:
    if recipe is None or (spec := recipe.spec.source) is None:
        return None
    where = recipe.document.where("source")
    if spec.git and spec.commit:
        address = spec.git if ":" in spec.git else str(recipe.folder / user_path(spec.git))
        return GitSource(address=address, commit=spec.commit, where=where)
    folder = recipe.folder / user_path(spec.path or ".")
    return LocalSource(folder=folder.resolve(), where=where)
