"""Running a published image from its layers as they are unpacked in the cache."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path
from typing import Any

from buildtool.build.mounted.environment import can_mount, read_only_mount
from buildtool.build.mounted.merged import link_members, merge
from buildtool.build.mounted.published import is_mostly_system, load_rest
from buildtool.clients.engine import Engine
from buildtool.clients.engine.client import NO_SELINUX_LABEL
from buildtool.clients.host.fit import HostRequirements
from buildtool.clients.registry.client import Registry
from buildtool.clients.registry.images import RemoteImage
from buildtool.config.workspace import Workspace
from buildtool.core.cache import Cache
from buildtool.core.progress import say, step
from buildtool.fetch.image_layers import unpacking
from buildtool.formats.oci.splitting import TOP, UnsplittableError
from buildtool.launch.container import EngineMode
from buildtool.launch.lending import LIBRARY, library_is_old
from buildtool.launch.mount_points import make_mount_points
from buildtool.launch.place import InImage
from buildtool.launch.run_command import RunOptions
from buildtool.launch.staleness import Stale
from buildtool.launch.subject import Subject
from buildtool.model import layout
from buildtool.model.cell import Cell
from buildtool.model.image import Image
from buildtool.publish.pull import local_name, pull_image, pulled_copy
from buildtool.runtime.tasks.workdir import Source


@dataclass(frozen=True)
class InPublished(InImage):
    """A run of a published image, which no change to a recipe here makes out of date."""

    def stale(self, workspace: Workspace, own_source: bool) -> Stale | None:
        return None


def published_place(
    registry: Registry, remote: RemoteImage, cell: Cell | None, engine: Engine
) -> InImage:
    """Return the place of a published image, before anything of it is on this host."""
    image = remote.image
    subject = Subject(
        id=image.labels[layout.CELL_LABEL],
        name=local_name(registry, remote),
        stack=HostRequirements.of_image(image.platform, image.labels),
        cell=cell,
        image=image,
    )
    return InPublished(cell, subject, engine, EngineMode.of(engine))


@contextmanager
def started_from(
    place: InImage, registry: Registry, remote: RemoteImage, options: RunOptions, cache: Cache
) -> Iterator[InImage]:
    """Yield the place with the image mounted, or with the engine's copy where it cannot be."""
    engine = place.engine
    image = pulled_copy(engine, registry, remote)
    with cache.scratch() as root:
        try:
            ready = _with(place, image) if image else _mount(place, registry, remote, root, cache)
        except UnsplittableError as reason:
            say(f"{place.subject.id} cannot be mounted, so {engine.kind} pulls it: {reason}")
            ready = _with(place, pull_image(engine, registry, remote))
        if isinstance(ready, InLayers):
            make_mount_points({f"/{TOP}": root / TOP}, options)
        yield ready


def _with(place: InImage, image: Image) -> InImage:
    return replace(place, subject=replace(place.subject, image=image))


def _mount(
    place: InImage, registry: Registry, remote: RemoteImage, root: Path, cache: Cache
) -> InImage:
    engine = place.engine
    wanted = remote.image
    with step(f"fetch and unpack {wanted.name}"), unpacking(registry, remote, cache) as futures:
        # The engine takes in the system layer while the packages still arrive.
        lowest = list(takewhile(is_mostly_system, (future.result() for future in futures)))
        if not lowest:
            raise UnsplittableError("it stands on no system layer")
        if not can_mount(engine, load_rest(lowest, wanted.platform, {}, engine, cache), cache):
            raise UnsplittableError("the engine does not see the cache")
        layers = [future.result() for future in futures]
    link_members(list(merge(layers).values()), root)
    rest = load_rest(layers, wanted.platform, wanted.config, engine, cache)
    mounts = (
        NO_SELINUX_LABEL,
        read_only_mount(root / TOP, f"/{TOP}"),
    )
    subject = replace(place.subject, image=replace(rest, config=wanted.config), mounts=mounts)
    return InLayers(place.cell, subject, engine, place.manner, root, wanted.key)


@dataclass(frozen=True)
class InLayers(InPublished):
    """A run that mounts a published image's /opt from under `root`. `key` is its content key."""

    root: Path
    key: str

    def own_source(self, cache: Cache) -> Source | None:
        assert self.subject.image is not None
        if self.subject.image.config.get("WorkingDir") != layout.SOURCE:
            return None
        # As the pulled image would be known, so that the working folder serves that too.
        folder = self.root / layout.SOURCE[1:]
        return Source(origin=self.subject.name, identity=self.key, open=lambda: nullcontext(folder))

    def has_old_runtime(self, cache: Cache) -> bool:
        return library_is_old(self.root / LIBRARY[1:])

    def manifest(self) -> Mapping[str, Any]:
        return dict(json.loads((self.root / layout.MANIFEST[1:]).read_bytes()))
