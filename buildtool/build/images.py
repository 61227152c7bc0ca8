"""Choosing a builder for a cell, and leaving its image in the engine or in an archive.

The direct builder and the registry client are imported late, since a rebuild must start quickly.
"""

import os
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from buildtool.build.dockerfile import DockerfileBuilder
from buildtool.build.options import BuilderName, BuildOptions
from buildtool.build.system import Systems
from buildtool.clients.engine import Engine
from buildtool.clients.engine.discover import NoEngineError, no_engine_note
from buildtool.core.progress import say
from buildtool.errors import HostError, InputError
from buildtool.fetch.wheels import Fetcher
from buildtool.model.image import Image
from buildtool.model.plan import Plan, cell_image
from buildtool.model.probe_options import ProbeOptions
from buildtool.model.run_steps import refuse_steps
from buildtool.model.sandbox import Sandbox

if TYPE_CHECKING:
    from buildtool.build.direct.builder import Built, DirectBuilder
    from buildtool.clients.registry.cache import RegistryCache


@dataclass(frozen=True, kw_only=True)
class BuiltImage:
    """`direct` has the layers and the system record, if the direct builder made the image."""

    image: Image
    direct: "Built | None" = None


@dataclass(kw_only=True)
class ImageBuilder:
    """Builds the images of one command. `connect` is called once, when the engine is needed."""

    fetcher: Fetcher
    connect: Callable[[], Engine]
    options: BuildOptions
    # Where shared kernels and system layers are taken from.
    cache_from: "RegistryCache | None" = None
    # Where the direct builder sends each layer as soon as it exists.
    destination: "RegistryCache | None" = None

    def __post_init__(self) -> None:
        self.fetcher.shared = self.cache_from

    def find_sandbox(self) -> Sandbox | None:
        """Return where build scripts run, which is on the system layers that the images get."""
        if isinstance(self._connection, NoEngineError) and self.options.needs_engine:
            raise self._connection
        return self._dockerfile.sandbox if self._dockerfile else None

    @property
    def engine(self) -> Engine | None:
        return self._connection if isinstance(self._connection, Engine) else None

    def choose(self, plan: Plan) -> BuilderName:
        """Return the builder for a cell, or fail if the options need an engine and none answers."""
        options = self.options
        target = plan.target
        if options.builder == "direct" and target.is_vendor:
            raise InputError(
                f"the direct builder is for slim targets, and {target.name} has a vendor's base",
                next_step=f"build {plan.cell.id} with --builder dockerfile",
            )
        if options.builder == "direct":
            advice = (
                "leave out --builder direct, --archive, --compression, --jobs and --no-bytecode"
            )
            refuse_steps(plan.cell, "the direct builder", advice)
        if isinstance(self._connection, Engine):
            return options.builder or "dockerfile"

        if plan.cell.run:
            raise HostError(
                f"{plan.cell.run[0].where}: the `run` steps of {plan.cell.id} need an engine",
                detail=f"{self._connection.message}\n{self._connection.detail}",
                next_step=self._connection.next_step,
            )
        probing = options.probing or ProbeOptions()
        must_run = options.needs_engine or probing.require or probing.checks
        if must_run or target.is_vendor or options.builder == "dockerfile":
            raise self._connection
        if options.builder is None:
            say(f"{no_engine_note()}, so {plan.cell.id} goes to the direct builder")
        elif os.environ.get("BUILDTOOL_ENGINE") and options.probing:
            say(f"{no_engine_note()}, so {plan.cell.id} is not validated")
        return "direct"

    def build(self, plan: Plan, builder: BuilderName) -> BuiltImage:
        """Build a cell with the builder that `choose` returned."""
        archive = self.options.archive
        if archive and archive.exists() and not archive.is_file():
            raise InputError(f"{archive} is not a file", next_step="give --archive a file")
        if self.cache_from:
            from buildtool.wheels.sharing import take_kernels

            # Also for an image that is up to date, whose bill of materials names their hashes.
            take_kernels(plan, self.cache_from)
        if builder == "direct":
            return self._build_directly(plan)
        assert self._dockerfile is not None
        return BuiltImage(image=self._dockerfile.build(plan))

    def _build_directly(self, plan: Plan) -> BuiltImage:
        from buildtool.build.direct.outputs import EngineOutput, write_archive
        from buildtool.clients.registry.push import LayerSender

        options = self.options
        cache = self.fetcher.cache
        name = cell_image(plan.cell)
        goes_elsewhere = options.push or options.archive
        # Loading takes minutes, so an image that goes elsewhere is loaded only to be validated.
        engine = self.engine if options.probing or not goes_elsewhere else None
        sender = None
        if self.destination:
            sender = LayerSender(shelf=self.destination, project=plan.cell.project)

        with ExitStack() as stack:
            output = None
            if engine:
                platform = plan.target.stack.platform
                output = EngineOutput(
                    engine=engine, name=name, platform=platform, cache=cache, stack=stack
                )
            needed_here = bool(engine or options.archive)
            built = self._direct.build(plan, sender, needed_here=needed_here, output=output)
            if options.archive:
                write_archive(built.image, name, options.archive, cache)
            if output:
                return BuiltImage(image=output.finish(built.image), direct=built)
        if not goes_elsewhere:
            say("the layers are in the cache; --archive FILE or --push REGISTRY gets the image out")
        return BuiltImage(image=built.image.named(name), direct=built)

    @cached_property
    def _connection(self) -> Engine | NoEngineError:
        try:
            return self.connect()
        except NoEngineError as error:
            return error

    @cached_property
    def _dockerfile(self) -> DockerfileBuilder | None:
        if self.engine is None:
            return None
        systems = Systems(
            engine=self.engine,
            cache=self.fetcher.cache,
            mode=self.options.base,
            refresh=self.options.refresh_system,
            offline=self.fetcher.access.offline,
            pushing=bool(self.options.push),
        )
        return DockerfileBuilder(engine=self.engine, fetcher=self.fetcher, systems=systems)

    @cached_property
    def _direct(self) -> "DirectBuilder":
        from buildtool.build.direct.builder import DirectBuilder
        from buildtool.build.direct.system import SystemStore

        dockerfile = self._dockerfile
        systems = SystemStore(
            cache=self.fetcher.cache,
            in_engine=dockerfile.systems if dockerfile else None,
            shelf=self.cache_from,
            mode=self.options.base,
            refresh=self.options.refresh_system,
            offline=self.fetcher.access.offline,
            pushing=bool(self.options.push),
        )
        return DirectBuilder(
            fetcher=self.fetcher,
            systems=systems,
            sandbox=dockerfile.sandbox if dockerfile else None,
            jobs=self.options.jobs or _usable_cores(),
            bytecode=self.options.bytecode,
            compression=self.options.compression,
        )


def _usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
