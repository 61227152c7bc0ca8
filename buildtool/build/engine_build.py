"""Having the engine build a staged context, and telling whether it needs to."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from buildtool.build.steps import step_failure
from buildtool.build.system import build_log
from buildtool.clients.engine import Engine
from buildtool.clients.engine.client import BuildRequest
from buildtool.core.cache import damaged_copy
from buildtool.core.files import sha256_json
from buildtool.core.progress import step
from buildtool.errors import CheckError
from buildtool.fetch.wheels import Fetcher
from buildtool.formats.pylock import with_build_requirements
from buildtool.model import layout
from buildtool.model.image import Image
from buildtool.model.plan import Plan

# The engine holds a copy of what it is sent, and torch's wheels unpack to 1.8 times their size.
ENGINE_BYTES_PER_WHEEL_BYTE = 3


@dataclass(frozen=True, kw_only=True)
class EngineBuild:
    """The build of the image called `name`, which is a plan's base or its cell."""

    engine: Engine
    fetcher: Fetcher
    plan: Plan
    name: str

    def find_current(self, inputs: str, parent: Image) -> Image | None:
        """Return the image if it was built from these inputs, on this parent."""
        image = self.engine.inspect(self.name)
        if image and image.labels.get(layout.INPUTS_LABEL) == inputs and image.stands_on(parent):
            return image
        return None

    @contextmanager
    def context(self) -> Iterator[Path]:
        """Lock the image's name, and yield the path at which to stage its context."""
        cache = self.fetcher.cache
        # The same path every time, so that BuildKit transfers only what changed.
        folder = cache.folder("tmp") / f"context-{sha256_json(self.name)[:16]}"
        with cache.lock(self.name, f"another build of {self.name}"):
            shutil.rmtree(folder, ignore_errors=True)
            try:
                yield folder
            finally:
                shutil.rmtree(folder, ignore_errors=True)

    def run(
        self,
        context: Path,
        arguments: Mapping[str, str],
        labels: Mapping[str, str],
        *,
        keeps_steps: bool = True,
    ) -> Image:
        request = BuildRequest(
            context=context,
            tag=self.name,
            platform=self.plan.target.stack.platform,
            log=build_log(self.fetcher.cache, self.name),
            arguments=arguments,
            labels=labels,
            keeps_steps=keeps_steps,
        )
        try:
            with step(f"build {self.name}"):
                return self.engine.build(request)
        except CheckError as error:
            failed_step = step_failure(self.plan.cell, request.log)
            if failed_step:
                raise failed_step from error
            # A damaged wheel makes the installer fail with an error that does not say so.
            damaged = self.fetcher.evict_damaged(with_build_requirements(self.plan.files))
            if damaged:
                raise damaged_copy(damaged) from error
            raise
