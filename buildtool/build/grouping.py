"""Which wheels share a layer. The order of the layers is also the order of installation."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

from buildtool.model.lock import Package

# A wheel of this many bytes gets a layer of its own. Smaller ones share `GROUPS` layers.
LARGE = 16_000_000
GROUPS = 16
# With the groups, this leaves 10 of 64 layers for the system, nvcc, the source and the probe.
MOST_ALONE = 38


@dataclass(frozen=True, kw_only=True)
class Group:
    title: str
    wheels: tuple[Package, ...]

    @property
    def size(self) -> int:
        return sum(wheel.size for wheel in self.wheels)


def group_wheels(base: Sequence[Package], own: Sequence[Package]) -> list[Group]:
    """Return the groups in the order of their layers.

    A small wheel's group follows from its name alone, so that other pins do not move it. The
    base's large wheels come first, because an engine shares only a common start of two images.
    """
    wheels = sorted([*base, *own], key=lambda wheel: wheel.name)
    # The wheels whose size a lock does not know are prebuilt kernels.
    large = [wheel for wheel in wheels if wheel.size >= LARGE or not wheel.size]
    # If there are too many, the base's keep their own layers first, and then the largest.
    ranked = sorted(large, key=lambda wheel: (wheel not in base, -(wheel.size or LARGE)))
    alone = sorted(ranked[:MOST_ALONE], key=lambda wheel: (wheel not in base, wheel.name))
    buckets: dict[int, list[Package]] = {}
    for wheel in wheels:
        if wheel not in alone:
            number = hashlib.sha256(wheel.name.encode()).digest()[0] % GROUPS
            buckets.setdefault(number, []).append(wheel)
    groups = [_group([wheel]) for wheel in alone]
    groups += [_group(buckets[number]) for number in sorted(buckets)]
    return groups


def halves(wheels: Sequence[Package]) -> tuple[list[Package], list[Package]]:
    """Share wheels between two layers of about the same size."""
    both: tuple[list[Package], list[Package]] = ([], [])
    for wheel in sorted(wheels, key=lambda wheel: (-wheel.size, wheel.name)):
        smaller = min(both, key=lambda half: sum(one.size for one in half))
        smaller.append(wheel)
    return both


def _group(wheels: Sequence[Package]) -> Group:
    title = ", ".join(f"{wheel.name} {wheel.version}" for wheel in wheels)
    return Group(title=title, wheels=tuple(wheels))
