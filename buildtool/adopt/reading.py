"""Which of a repository's files are read, and in which order."""

import re
from collections.abc import Sequence
from pathlib import Path

from packaging.utils import canonicalize_name

from buildtool.adopt.conda import read_environment
from buildtool.adopt.pip_files import read_requirements
from buildtool.adopt.pyproject import read_pyproject
from buildtool.adopt.setup_files import read_setup_cfg, read_setup_py
from buildtool.adopt.survey import Local, Survey
from buildtool.errors import InputError, suggest

# Taken unasked, since the image is for training.
_TRAINING = frozenset({"train", "training"})
_PACKAGE_FILES = {
    "pyproject.toml": read_pyproject,
    "setup.cfg": read_setup_cfg,
    "setup.py": read_setup_py,
}
_MAIN = re.compile(
    r"(requirements?[/_-])?(requirements?|base|common|core|main|runtime|train(ing)?)"
)
_ENVIRONMENTS = ("environment", "env", "conda", "conda_env", "conda-env", "conda_environment")


def read_repository(survey: Survey, files: Sequence[Path], extras: Sequence[str]) -> None:
    """With `files`, only those and what they lead to."""
    asked = frozenset(map(canonicalize_name, extras))
    done: set[Local] = set()
    if not files:
        survey.locals.append(Local(survey.root, frozenset()))
    for path in files or _usual_files(survey):
        if path.name in _PACKAGE_FILES:
            _PACKAGE_FILES[path.name](survey, path, asked | _TRAINING)
        elif path.suffix in (".yml", ".yaml"):
            read_environment(survey, path)
        else:
            read_requirements(survey, path, survey.name_of(path))
    # Reading one package may bring up another.
    for local in survey.locals:
        wanted = local.extras | (asked | _TRAINING if local.folder == survey.root else frozenset())
        if Local(local.folder, wanted) not in done:
            done.add(Local(local.folder, wanted))
            read_package(survey, local.folder, wanted)
    for name in asked - set(map(canonicalize_name, survey.options)):
        raise InputError(
            f"--extra: the repository has no extra or group `{name}`",
            next_step=suggest(name, survey.options) if survey.options else "leave it out",
        )


def read_package(survey: Survey, folder: Path, extras: frozenset[str]) -> None:
    for name, read in _PACKAGE_FILES.items():
        if (folder / name).exists():
            read(survey, folder / name, extras)


def requirement_files(root: Path) -> list[Path]:
    patterns = ("*requirement*.txt", "requirements*.in", "requirements/*.txt")
    return sorted({path for pattern in patterns for path in root.glob(pattern)})


def _usual_files(survey: Survey) -> list[Path]:
    every = requirement_files(survey.root)
    main = [p for p in every if _MAIN.fullmatch(survey.name_of(p).removesuffix(p.suffix))]
    # What pip-compile makes of a `.in` file holds all of it, with pins.
    main = [p for p in main if p.suffix == ".txt" or p.with_suffix(".txt") not in main]
    main.sort(key=lambda path: (path.name != "requirements.txt", len(path.parts)))
    names = [f"{stem}.{suffix}" for stem in _ENVIRONMENTS for suffix in ("yml", "yaml")]
    environments = [survey.root / name for name in names if (survey.root / name).is_file()]
    return [*(main or every[: len(every) == 1]), *environments[:1]]
