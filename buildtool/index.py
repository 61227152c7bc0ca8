"""Asking uv about the package index, so that the user's mirror settings hold."""

import os
import re
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from uv import find_uv_bin

from buildtool import programs
from buildtool.config.cell import Target
from buildtool.config.git import GitRequirement
from buildtool.errors import HostError, InputError, UnreachableError, disk_full

MACHINES = {"linux/amd64": "x86_64", "linux/arm64": "aarch64"}
INDEX_VARIABLES = ("UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_INDEX", "UV_EXTRA_INDEX_URL")
# Old enough for any vendor base whose glibc is not declared, new enough for torch's wheels.
_SAFE_GLIBC = "2.28"
_DEFAULTS = {"UV_SYSTEM_CERTS": "1", "UV_HTTP_CONNECT_TIMEOUT": "4", "UV_HTTP_RETRIES": "1"}
# These would make a lock depend on the shell that it was written from.
_IGNORED = {"UV_CONSTRAINT": "", "UV_OVERRIDE": "", "UV_EXCLUDE": ""}
WAY_ROUND = (
    "point UV_DEFAULT_INDEX at a mirror, or bring the files from a connected machine "
    "(`buildtool cache export`) and pass --wheelhouse DIR --offline"
)


class UnsatisfiableError(InputError):
    """uv found no versions that fit; `detail` is its reasoning."""


@dataclass(frozen=True, kw_only=True)
class Access:
    """Where files may come from, besides the cache."""

    offline: bool = False
    wheelhouses: tuple[Path, ...] = ()
    # An index that gave no answer is not waited for again by the next cell.
    silent: list[UnreachableError] = field(default_factory=list, compare=False)


@dataclass(frozen=True, kw_only=True)
class Offer:
    """One file of a release. An index need not give its hash or size."""

    url: str
    sha256: str | None
    size: int | None

    @property
    def filename(self) -> str:
        return unquote(urlsplit(self.url).path.rpartition("/")[2])


@dataclass(frozen=True, kw_only=True)
class Release:
    name: str
    version: str
    offers: tuple[Offer, ...]
    on_index: bool
    git: GitRequirement | None = None


def glibc_minor(target: Target) -> int:
    return int((target.glibc or _SAFE_GLIBC).partition(".")[2])


def uv_environment() -> dict[str, str]:
    env = {name: value for name, value in _DEFAULTS.items() if name not in os.environ}
    if "PIP_INDEX_URL" in os.environ and not any(name in os.environ for name in INDEX_VARIABLES):
        env["UV_DEFAULT_INDEX"] = os.environ["PIP_INDEX_URL"]
    return env | _IGNORED | {"UV_PYTHON_DOWNLOADS": "never", "NO_COLOR": "1", "UV_NO_WRAP": "1"}


def run_uv(
    arguments: Sequence[str | Path], cwd: Path, env: Mapping[str, str] | None = None
) -> subprocess.CompletedProcess[str]:
    result = programs.run(
        [find_uv_bin(), *arguments], cwd=cwd, env=uv_environment() | {**(env or {})}
    )
    if result.returncode and "No space left on device" in result.stderr:
        raise disk_full("uv's cache", programs.tail(result.stderr, 4))
    return result


def resolve(
    requirements: Sequence[str],
    target: Target,
    access: Access,
    *,
    constraints: Sequence[str] = (),
    overrides: Sequence[str] = (),
    prefer: Mapping[str, str] | None = None,
    dependencies: bool = True,
) -> list[Release]:
    """The releases that satisfy `requirements` on the target's Python and platform."""
    if not requirements:
        return []
    if access.silent:
        raise access.silent[0]
    with tempfile.TemporaryDirectory(prefix="buildtool-") as name:
        folder = Path(name)
        lists = {"requirements": requirements, "constraints": constraints, "overrides": overrides}
        for kind, lines in lists.items():
            (folder / f"{kind}.txt").write_text("\n".join(lines), encoding="utf-8")
        output = folder / "pylock.toml"
        output.write_text(_preferences(prefer or {}), encoding="utf-8")
        machine = MACHINES[target.spec.platform]
        arguments = [
            *("pip", "compile", "requirements.txt", "--quiet", "--output-file", output.name),
            *("--constraints", "constraints.txt", "--overrides", "overrides.txt"),
            *("--python", sys.executable, "--python-version", target.spec.python),
            *("--python-platform", f"{machine}-manylinux_2_{min(glibc_minor(target), 40)}"),
            *([] if dependencies else ["--no-deps"]),
            *(["--offline", "--no-index"] if access.offline else []),
            *(f"--find-links={path.absolute().as_uri()}" for path in _folders(access.wheelhouses)),
        ]
        result = run_uv(arguments, folder)
        if result.returncode:
            error = _failure(result.stderr)
            # A project's page ends in a slash; a file that one cell wants by address does not.
            if isinstance(error, UnreachableError) and re.search(
                r"://\S+/`?$", result.stderr, re.M
            ):
                access.silent.append(error)
            raise error
        packages = tomllib.loads(output.read_text(encoding="utf-8")).get("packages", [])
    return [_release(package) for package in packages]


def _folders(wheelhouses: Sequence[Path]) -> Iterator[Path]:
    for wheelhouse in wheelhouses:
        yield from sorted({wheelhouse, *(path.parent for path in wheelhouse.rglob("*.whl"))})


def _preferences(versions: Mapping[str, str]) -> str:
    """uv keeps the versions that it finds in its output file wherever they still fit."""
    pins = [f'{{name = "{name}", version = "{version}"}}' for name, version in versions.items()]
    return f'lock-version = "1.0"\ncreated-by = "buildtool"\npackages = [{", ".join(pins)}]\n'


def _release(package: dict[str, Any]) -> Release:
    files = [
        *package.get("wheels", []),
        *(package[k] for k in ("sdist", "archive") if k in package),
    ]
    offers = [
        Offer(
            url=file.get("url") or Path(file["path"]).absolute().as_uri(),
            sha256=file.get("hashes", {}).get("sha256"),
            size=file.get("size"),
        )
        for file in files
    ]
    return Release(
        name=package["name"],
        version=package.get("version", ""),
        offers=tuple(offers),
        on_index=not package.keys() & {"archive", "vcs"},
        git=GitRequirement(
            address=vcs["url"], revision=vcs["commit-id"], subdirectory=vcs.get("subdirectory")
        )
        if (vcs := package.get("vcs"))
        else None,
    )


def _failure(output: str) -> HostError | UnsatisfiableError:
    lines = [re.sub(r"^\s*(error|cause): ", "", line).strip() for line in output.splitlines()]
    detail = programs.tail("\n".join(lines), 25)
    if address := re.search(r"Failed to (?:fetch|download):? `?(https?://[^/\s`]+)", output):
        kind = UnreachableError if "error sending request" in output else HostError
        return kind(f"cannot fetch from {address[1]}", detail=lines[-1], next_step=WAY_ROUND)
    if "Git operation failed" in output and (address := re.search(r"git\+(\S+)@\w+", output)):
        return HostError(
            f"cannot fetch {address[1]}",
            detail=programs.tail(detail, 3),
            next_step="check the address and the commit, or require a release from the index",
        )
    return UnsatisfiableError(
        "the requirements cannot be resolved", detail=detail, next_step="change the requirements"
    )
