"""Adopting a repository: reading it, proposing a recipe, checking that, and only then writing."""

import os
import re
import shlex
import tempfile
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from buildtool.adopt.code import read_code
from buildtool.adopt.proposal import Proposal, propose
from buildtool.adopt.reading import dependency_files, read_repository
from buildtool.adopt.survey import Survey, without_logins
from buildtool.adopt.writing import matrix_with, write_both
from buildtool.build.render import render
from buildtool.catalog import read_facts
from buildtool.catalog.adopting import AdoptingFile
from buildtool.config.cell import GitSource
from buildtool.config.document import read_document, shown
from buildtool.config.model import parse
from buildtool.config.schema import ProjectName, RecipeSpec
from buildtool.config.workspace import MATRIX_FILE, RECIPE_FILE, load_workspace, nearest_matrix
from buildtool.errors import InputError
from buildtool.fetch.cache import Cache
from buildtool.fetch.git import fetch_commit, find_commit
from buildtool.fetch.trees import whole_tree, without_private, working_tree
from buildtool.files import user_path
from buildtool.resources import builtin_root

_GIT_ADDRESS = re.compile(r"(https?|ssh|git|file)://.+|[\w.-]+@[\w.-]+:.+")


@dataclass(frozen=True, kw_only=True)
class Request:
    repository: str
    name: str | None = None
    matrix: Path | None = None
    revision: str | None = None
    files: Sequence[str] = ()
    extras: Sequence[str] = ()
    smoke: str | None = None
    loss: str | None = None


@dataclass(frozen=True, kw_only=True)
class Adoption:
    name: str
    written: list[Path]
    survey: Survey
    proposal: Proposal
    # For each target, why it does not fit.
    targets: dict[str, str | None]
    has_smoke: bool

    @property
    def left(self) -> list[str]:
        """The options of `init` that would take more."""
        survey = self.survey
        files = [survey.name_of(path) for path in dependency_files(survey.root)]
        more = [f"--extra {name}" for name, taken in survey.options.items() if not taken]
        return more + [f"--file {name}" for name in files if name not in survey.files]

    def as_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "written": list(map(str, self.written)),
            "read": self.survey.files,
            "changed": list(map(asdict, self.survey.changes)),
            "unread": list(map(asdict, self.survey.unread)),
            "left": self.left,
            "requirements": self.proposal.lists["requirements"],
            "kernels": [*self.proposal.kernels, *self.proposal.parts],
            "targets": self.targets,
        }


def adopt(request: Request) -> Adoption:
    matrix = (request.matrix or nearest_matrix() or Path.cwd()).absolute()
    matrix = matrix / MATRIX_FILE if matrix.is_dir() else matrix
    name = _name(request)
    recipe = matrix.parent / "images" / name / RECIPE_FILE
    if os.path.lexists(recipe):
        raise InputError(
            f"{shown(recipe)} exists, and nothing is overwritten",
            next_step="choose another --name, or move that file away",
        )
    # The matrix may list the project already, so its recipes are not loaded.
    workspace = load_workspace(matrix if matrix.exists() else builtin_root(), recipes=False)
    content, smoke = matrix_with(matrix, name), _smoke(request)
    root, source = _locate(request, recipe.parent)
    survey = Survey(root=root, facts=read_facts("adopting.yaml", AdoptingFile, matrix.parent))
    for file in (file for file in request.files if not (root / file).is_file()):
        raise InputError(f"--file: the repository has no {file}", next_step="give a path inside it")
    read_repository(survey, [root / file for file in request.files], request.extras)
    code = read_code(without_private(working_tree(root) if "path" in source else whole_tree(root)))
    proposal = propose(survey, code, workspace.catalog, list(workspace.targets.values()))
    values = {"source": source, "proposal": proposal, "code": code, "smoke": smoke}
    text = render("project.yaml.j2", files=survey.files, unread=survey.unread, **values)
    _require_valid(text)
    written = [recipe] if matrix.exists() and matrix.read_bytes() == content else [matrix, recipe]
    write_both(recipe, text, matrix, content)
    return Adoption(
        name=name,
        written=written,
        survey=survey,
        proposal=proposal,
        targets={target: proposal.exclude.get(target) for target in workspace.targets},
        has_smoke=smoke is not None,
    )


def _name(request: Request) -> str:
    is_address = _GIT_ADDRESS.fullmatch(request.repository)
    last = request.repository if is_address else str(user_path(request.repository).resolve())
    words = re.findall(
        r"[a-z0-9]+", last.rstrip("/").rpartition("/")[2].removesuffix(".git").lower()
    )
    name = "-".join(words) if request.name is None else request.name
    try:
        return str(TypeAdapter(ProjectName).validate_python(name))
    except ValidationError as error:
        context = error.errors()[0]["ctx"]
        raise InputError(f"--name: {context['problem']}", next_step=context["fix"]) from error


def _locate(request: Request, folder: Path) -> tuple[Path, dict[str, str]]:
    """The files to read, and the recipe's `source`."""
    text = request.repository.removeprefix("git+")
    if _GIT_ADDRESS.fullmatch(text):
        if without_logins(text) != text:
            raise InputError(
                "this address holds a login, which would end up in the recipe",
                next_step="leave it out, and keep it in a git credential helper",
            )
        source = GitSource(address=text, commit=find_commit(text, request.revision), where="init")
        root = fetch_commit(source, "clone it, and give the folder", Cache(), offline=False)
        return root.resolve(), {"git": text, "commit": source.commit}
    root = user_path(request.repository).resolve()
    if not root.is_dir() or request.revision:
        raise InputError(
            "--revision is for a git address" if root.is_dir() else f"{text} is not a folder",
            next_step="give the repository's folder, or its git address",
        )
    return root, {"path": os.path.relpath(root, folder.resolve())}


def _smoke(request: Request) -> dict[str, object] | None:
    if request.smoke is None and request.loss is None:
        return None
    try:
        words = shlex.split(request.smoke or "")
    except ValueError:
        words = []
    if not words:
        raise InputError(
            "--smoke needs a command, as a shell would take it",
            next_step="write one such as --smoke 'python train.py --steps 30'",
        )
    if re.match(r"\w+=", words[0]) or {"&&", "||", "|", ";", ">", "2>&1"} & {*words}:
        words = ["sh", "-c", str(request.smoke)]
    return {"command": words} | ({"loss": request.loss} if request.loss else {})


def _require_valid(text: str) -> None:
    with tempfile.TemporaryDirectory(prefix="buildtool-") as folder:
        (path := Path(folder, RECIPE_FILE)).write_text(text, encoding="utf-8", errors="replace")
        try:
            parse(read_document(path), RecipeSpec)
        except InputError as error:
            problem = error.message.partition(": ")[2]
            raise InputError(f"nothing is written: {problem}", next_step=error.next_step) from error
