"""Making an empty environment, on one of this host's Pythons, or with its own from conda-forge."""

import os
from pathlib import Path

from buildtool.clients.uv import run_uv
from buildtool.core import programs
from buildtool.core.files import ignored_folder
from buildtool.errors import HostError, InputError
from buildtool.fetch.python import install_python
from buildtool.fetch.wheels import Fetcher
from buildtool.model.plan import Plan
from buildtool.model.venv import PYTHON


def make_empty_venv(
    name: str, version: str, workdir: Path, python: str | None, offline: bool
) -> None:
    """Make an environment for the target called `name`, on `python` or on one that uv finds."""
    python = python or version
    workdir.parent.mkdir(parents=True, exist_ok=True)
    arguments = ["venv", "--quiet", "--no-project", "--relocatable", "--python", python]
    # A rented container may have any Python, so uv may fetch the right one.
    env = {} if offline else {"UV_PYTHON_DOWNLOADS": "automatic"}
    result = run_uv([*arguments, str(workdir)], Path.cwd(), env)
    if result.returncode or not (workdir / "lib" / f"python{version}").is_dir():
        raise HostError(
            f"{name} needs Python {version}, and `{python}` gives none",
            detail=programs.tail(result.stderr, 3),
            next_step=f"install Python {version} with its headers, and give its path to --python",
        )
    ignored_folder(workdir)


def make_venv_with_python(plan: Plan, folder: Path, workdir: Path, fetcher: Fetcher) -> None:
    """Make an environment in `workdir` that will run once its files are moved to `folder`."""
    version = plan.target.stack.python
    require_plain_path(version, folder)
    install_python(plan.base.conda, plan.target, fetcher, workdir / PYTHON, str(folder / PYTHON))
    make_venv_around_python(version, folder, workdir)


def require_plain_path(version: str, folder: Path) -> None:
    # The path is written, as it is, into the string literals of Python's own settings.
    if any(character in str(folder) for character in "'\"\\"):
        raise InputError(
            f"Python {version} cannot be installed in {folder}",
            next_step="choose a folder with no quote or backslash in its path",
        )


def make_venv_around_python(version: str, folder: Path, workdir: Path) -> None:
    """Make `workdir` an environment of the Python that it holds, to run at `folder`."""
    program = f"{PYTHON}/bin/python{version}"
    arguments = ["venv", "--quiet", "--no-project", "--relocatable", "--allow-existing"]
    result = run_uv([*arguments, "--python", workdir / program, workdir], Path.cwd())
    if result.returncode:
        raise HostError(
            f"the locked Python {version} does not run on this host",
            detail=programs.tail(result.stderr, 3),
            next_step=f"install Python {version} with its headers, and give its path to --python",
        )
    ignored_folder(workdir)

    # uv has pointed the environment at the draft's Python.
    (workdir / "bin" / "python").unlink()
    (workdir / "bin" / "python").symlink_to(f"../{program}")
    settings = workdir / "pyvenv.cfg"
    lines = [b"home = " + os.fsencode(folder / PYTHON / "bin")]
    for line in settings.read_bytes().splitlines():
        if not line.startswith(b"home ="):
            lines.append(line)
    settings.write_bytes(b"\n".join(lines) + b"\n")
