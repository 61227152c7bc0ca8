"""Resolving requirements roughly, before there is a recipe, as far as an index tells quickly.

No package's code runs, so whatever is slow or in the way is left out, and is named.
"""

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date

from packaging.requirements import Requirement

from buildtool.adopt.history import exact_pin
from buildtool.adopt.overrides import removal
from buildtool.clients import uv
from buildtool.core.progress import step
from buildtool.errors import BuildtoolError
from buildtool.model.catalog import Catalog
from buildtool.model.target import Target

# No further run of uv starts after this many seconds.
_PATIENCE = 60


@dataclass(kw_only=True)
class Indirect:
    """The versions that were resolved, and a line on each thing that was not."""

    versions: dict[str, str] = field(default_factory=dict)
    unchecked: list[str] = field(default_factory=list)


def resolve_roughly(
    requirements: Sequence[str],
    target: Target,
    catalog: Catalog,
    access: uv.Access,
    *,
    constraints: Sequence[str] = (),
    overrides: Sequence[str] = (),
    day: date | None = None,
    torch: str | None = None,
) -> Indirect:
    """Resolve the requirements for a target's Python, and raise no failure.

    `torch` is a range for torch, which is otherwise left out.
    """
    removed = {*catalog.kernels, "triton"}
    if torch is None:
        removed.add("torch")
    lines = [Requirement(line) for line in (*requirements, *overrides)]
    skipped = {one.name for one in lines if one.url}
    exempt: dict[str, date | None] = {one.name: None for one in lines if exact_pin(one)}
    if torch and torch.startswith("=="):
        exempt["torch"] = None
    metadata: list[uv.Metadata] = []
    deadline = time.monotonic() + _PATIENCE
    problem = f"the index took more than {_PATIENCE} seconds"
    while time.monotonic() < deadline:
        left_out = removed | skipped
        wanted = _without(requirements, left_out)
        try:
            with step(f"ask the index what the requirements bring on {target.name}"):
                releases = uv.resolve(
                    wanted if torch is None else [*wanted, f"torch{torch}"],
                    target,
                    access,
                    constraints=_without(constraints, left_out),
                    overrides=[*_without(overrides, left_out), *map(removal, sorted(left_out))],
                    metadata=metadata,
                    cutoff=uv.Cutoff(day=day, exceptions=exempt) if day else None,
                )
        except uv.MetadataNeededError as error:
            needed = Requirement(error.requirement)
            if needed.url or any(known.name == needed.name for known in metadata):
                skipped.add(needed.name)
            else:
                metadata.append(_empty_metadata(needed))
        except uv.UnsatisfiableError as error:
            blamed = _first_named(wanted, error.detail)
            if not exempt.keys() >= set(error.too_new):
                exempt |= dict.fromkeys(error.too_new)
            elif blamed:
                skipped.add(blamed)
            else:
                problem = "they cannot be resolved"
                break
        except BuildtoolError as error:
            problem = error.message
            break
        else:
            unknown = skipped | {known.name for known in metadata}
            versions = {one.name: one.version for one in releases}
            return Indirect(versions=versions, unchecked=_unchecked(unknown))
    return Indirect(unchecked=[f"what the requirements bring: {problem}"])


def _without(lines: Sequence[str], names: set[str]) -> list[str]:
    parsed = {line: Requirement(line) for line in lines}
    return [line for line, one in parsed.items() if one.name not in names and not one.url]


def _empty_metadata(needed: Requirement) -> uv.Metadata:
    (pin,) = needed.specifier
    return uv.Metadata(
        name=needed.name, version=pin.version, requires=(), extras=(), requires_python=""
    )


def _first_named(requirements: Sequence[str], reasoning: str) -> str | None:
    """Return the requirement that uv's reasoning mentions first."""
    names = {Requirement(line).name for line in requirements}
    return next((word for word in re.findall(r"[\w-]+", reasoning) if word in names), None)


def _unchecked(names: set[str]) -> list[str]:
    return [f"what comes with {', '.join(sorted(names))}"] if names else []
