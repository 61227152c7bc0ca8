"""Running a cell that has no image, from its packages as they are unpacked in the cache."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import Any

from buildtool.build.contents import Contents
from buildtool.build.mounted.environment import Mounter, can_mount, image_variables
from buildtool.build.mounted.unpacked import Unpacking
from buildtool.build.prepare import prepare
from buildtool.build.sandbox import with_packages
from buildtool.build.system import Systems
from buildtool.config.workspace import Workspace
from buildtool.core.cache import Cache
from buildtool.core.progress import say
from buildtool.fetch.wheels import Fetcher
from buildtool.launch.mount_points import make_mount_points
from buildtool.launch.place import InImage
from buildtool.launch.run_command import RunOptions
from buildtool.launch.staleness import Stale
from buildtool.model import layout
from buildtool.model.image import Image
from buildtool.model.plan import Plan
from buildtool.runtime.tasks.place import PROJECT, STATE, WORKSPACE
from buildtool.runtime.tasks.workdir import Source

# The mounts are read-only, and have no bytecode. Python keeps it here, for the next run too.
_BYTECODE = f"--env=PYTHONPYCACHEPREFIX={WORKSPACE}/{STATE}/bytecode"


@dataclass(frozen=True)
class InMounts(InImage):
    """A run in a container of the system layer, which mounts the rest of the cell."""

    contents: Contents

    def own_source(self, cache: Cache) -> Source | None:
        if self.contents.source is None:
            return None
        folder = self.contents.folder / "overlay" / layout.SOURCE[1:]
        # Under the image's name, so that the working folder serves that too once it is built.
        return Source(
            origin=self.subject.name,
            identity=self.contents.overlay.inputs,
            open=lambda: nullcontext(folder),
        )

    def has_old_runtime(self, cache: Cache) -> bool:
        return False

    def manifest(self) -> Mapping[str, Any]:
        return dict(json.loads(self.contents.overlay.texts[layout.MANIFEST]))

    def stale(self, workspace: Workspace, own_source: bool) -> Stale | None:
        return None


@contextmanager
def without_image(
    place: InImage, plan: Plan, fetcher: Fetcher, options: RunOptions, build: Callable[[], Image]
) -> Iterator[InImage]:
    """Yield the place with its cell mounted, or with the image from `build` where it cannot be."""
    engine = place.engine
    systems = Systems(engine=engine, cache=fetcher.cache, offline=fetcher.access.offline)
    obstacle = _obstacle(plan, systems)
    if obstacle:
        say(f"{plan.cell.id} has no image, and {obstacle}, so it is built first")
        yield replace(place, subject=replace(place.subject, image=build()))
        return

    say(
        f"{plan.cell.id} has no image, so its packages are mounted from the cache\n"
        f"  `{place.build_command}` makes an image, and checks that it trains"
    )
    with fetcher.cache.scratch() as scratch:
        with Unpacking(fetcher.cache) as unpacking:
            contents = prepare(plan, fetcher, scratch, hooks=unpacking.hooks)
        system = with_packages(systems, systems.provide(plan.target), plan.cell.system)
        reaches_into_venv = any(mount.target.startswith("/opt/venv/") for mount in options.mounts)
        mounter = Mounter(
            engine=engine,
            fetcher=fetcher,
            system=system,
            folder=scratch,
            mounts_packages=not reaches_into_venv,
        )
        mounts = (*mounter.cell(contents), _BYTECODE)
        read_only = {top: scratch / "overlay" / top[1:] for top in (PROJECT, layout.TOOL)}
        make_mount_points(read_only | {"/opt/venv": scratch / "venv"}, options)
        config = {
            "Labels": layout.base_labels(plan.target) | layout.cell_labels(plan.cell),
            "Env": [f"{name}={value}" for name, value in image_variables(plan.cell).items()],
        }
        subject = replace(place.subject, image=replace(system, config=config), mounts=mounts)
        yield InMounts(place.cell, subject, engine, place.manner, contents)


def _obstacle(plan: Plan, systems: Systems) -> str | None:
    if plan.target.is_vendor:
        return "its torch is in the vendor's image"
    if plan.cell.run:
        return "its `run` steps may write anywhere"
    if not can_mount(systems.engine, systems.provide(plan.target), systems.cache):
        return f"{systems.engine.kind} cannot mount the cache"
    return None
