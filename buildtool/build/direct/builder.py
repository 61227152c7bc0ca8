"""The direct builder, which writes a cell's contents as layers.

Layers are packed, uploaded and loaded while other wheels download and while the audit runs. The
image gets its name from a manifest, and that is made only from contents that have passed the audit.
"""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import chain

from buildtool.build.contents import Contents, Draft
from buildtool.build.direct.bytecode import Compiler, CondaPython, Python, system_python
from buildtool.build.direct.configuration import image_settings
from buildtool.build.direct.finished import Finished, image_inputs
from buildtool.build.direct.jobs import layer_jobs, zstd_jobs
from buildtool.build.direct.layers import LayerMaker
from buildtool.build.direct.outputs import EngineOutput
from buildtool.build.direct.records import Record
from buildtool.build.direct.schedule import Job, Schedule
from buildtool.build.direct.store import LayerStore
from buildtool.build.direct.system import SystemStore
from buildtool.build.overlay import make_overlay
from buildtool.build.prepare import Hooks, prepare
from buildtool.clients.registry.cache import REPOSITORY
from buildtool.clients.registry.push import LayerSender
from buildtool.core.files import human_size, sha256_json
from buildtool.core.progress import say, step
from buildtool.fetch.python import fetch_image_python
from buildtool.fetch.wheels import Fetcher
from buildtool.formats.oci.formats import Compression
from buildtool.formats.oci.image import OciImage
from buildtool.formats.oci.layer import Layer
from buildtool.formats.wheel_layout import Scheme
from buildtool.model import layout
from buildtool.model.cell import LocalSource
from buildtool.model.lock import Package
from buildtool.model.plan import Plan
from buildtool.model.run_steps import refuse_steps
from buildtool.model.sandbox import Sandbox
from buildtool.wheels.compiled import compiled_wheel


@dataclass(frozen=True, kw_only=True)
class Built:
    image: OciImage
    system: Record


@dataclass(frozen=True, kw_only=True)
class DirectBuilder:
    fetcher: Fetcher
    systems: SystemStore
    jobs: int
    bytecode: bool
    # Compiles the kernels that the cache lacks. There is none without an engine.
    sandbox: Sandbox | None = None
    # What programs for release 0.1.0 pass instead of a sandbox.
    compile_kernels: Callable[[Plan], None] | None = None
    compression: Compression = "gzip"

    def build(
        self,
        plan: Plan,
        sender: LayerSender | None,
        *,
        needed_here: bool,
        output: EngineOutput | None = None,
    ) -> Built:
        """Make the cell's image. A `sender` uploads its layers, but not its manifest.

        Unless the image is `needed_here`, a layer that the registry has is not made again.
        The `output` is started on the layers, and the caller finishes it.
        """
        refuse_steps(plan.cell, "the direct builder", "build it with --builder dockerfile")
        cache = self.fetcher.cache
        if self.compile_kernels and not all(compiled_wheel(c, cache) for c in plan.compilations):
            self.compile_kernels(plan)
        store = LayerStore(cache=cache, remote=None if needed_here else sender)
        overlay = make_overlay(plan)
        inputs = partial(image_inputs, plan, overlay, cache, bytecode=self.bytecode)
        # A push goes the whole way, which also shares the layers and what the audit read.
        is_usual = sender is None and self.compression == "gzip"
        keeps_record = is_usual and isinstance(plan.cell.source, LocalSource)
        last = Finished.read(plan, inputs(), cache) if keeps_record else None
        system = self.systems.provide(plan.cell) if last else None
        if last and system:
            layers = last.layers(store)
            if layers:
                layers = system.layers + layers
                if _layers_checksum(layers) == last.labels[layout.INPUTS_LABEL]:
                    return _assemble(plan, system, layers, last.labels)

        with cache.scratch() as folder, ExitStack() as stack:
            writer = _ImageWriter(self, Schedule(store, sender, self.jobs), stack, system, output)
            hooks = Hooks(on_draft=writer.start, on_download=writer.schedule.write_ready)
            contents = prepare(
                plan, self.fetcher, folder, overlay=overlay, sandbox=self.sandbox, hooks=hooks
            )
            system, layers = writer.finish()
        labels = _labels(contents, layers)
        built = _assemble(plan, system, layers, labels)
        if keeps_record:
            Finished(inputs=inputs(), keys=writer.keys, labels=labels).write(plan, cache)
        if sender:
            self.systems.share(plan.cell, built.system, sender.shelf)
            uploaded = human_size(sum(sender.sent.values()))
            say(f"uploaded {uploaded} of {human_size(built.image.size)}")
        return built


def _labels(contents: Contents, layers: tuple[Layer, ...]) -> dict[str, str]:
    return {
        layout.PLAN_LABEL: contents.overlay.plan,
        layout.AUDIT_LABEL: contents.audit.status,
        **contents.native_labels,
        **contents.overlay.revision_labels,
        layout.INPUTS_LABEL: _layers_checksum(layers),
    }


def _layers_checksum(layers: tuple[Layer, ...]) -> str:
    return sha256_json([layer.diff_id for layer in layers])


def _assemble(
    plan: Plan, system: Record, layers: tuple[Layer, ...], labels: dict[str, str]
) -> Built:
    """Put the image together from all its layers, the system's first."""
    image = OciImage(
        platform=plan.target.stack.platform,
        settings=image_settings(plan.cell, system, labels),
        layers=layers,
    )
    return Built(image=image, system=system)


class _ImageWriter:
    """Writes one image. Closing `stack` stops the work that `start` has begun."""

    _system: Record
    _jobs: list[Job]
    # The layers at the bottom that need no job.
    _ready: tuple[Layer, ...] = ()

    def __init__(
        self,
        builder: DirectBuilder,
        schedule: Schedule,
        stack: ExitStack,
        system: Record | None,
        output: EngineOutput | None,
    ) -> None:
        self._output = output
        self._provided = system
        self.schedule = schedule
        self._builder = builder
        self._stack = stack

    def start(self, draft: Draft) -> list[Package]:
        """Start on the layers, and return the wheels of those that were not made before."""
        cell = draft.plan.cell
        self._system = self._provided or self._builder.systems.provide(cell)
        self._stack.enter_context(step(f"layers of {cell.id}"))
        self._stack.enter_context(self.schedule)
        self._jobs = layer_jobs(draft, self._layer_maker(draft.plan))
        if self._builder.compression == "zstd":
            self._jobs = zstd_jobs(self._system.layers, self._jobs, self._builder.fetcher.cache)
        else:
            self._ready = self._system.layers
        for layer in self._ready:
            self.schedule.send(layer, lambda: REPOSITORY)
        unwritten = self.schedule.look_for(self._jobs)
        if self._output and self._output.gains_by_starting(unwritten):
            # An engine takes layers from the bottom up, so they are written in that order.
            self._output.start(chain(self._ready, self.schedule.in_order(self._jobs)))
        else:
            self.schedule.put_largest_first()
        self.schedule.write_ready()
        return self.schedule.needs()

    @property
    def keys(self) -> list[str]:
        return [job.key for job in self._jobs]

    def finish(self) -> tuple[Record, tuple[Layer, ...]]:
        """Wait for the layers, and return the system's record and all layers of the image."""
        return self._system, self._ready + self.schedule.finish(self._jobs)

    def _layer_maker(self, plan: Plan) -> LayerMaker:
        cache = self._builder.fetcher.cache
        version = plan.target.stack.python
        compiler = None
        if self._builder.bytecode:
            compiler = Compiler(python=self._python(plan), pool=self.schedule.compilers)
        scheme = Scheme(interpreter=plan.target.interpreter, python=version)
        return LayerMaker(cache=cache, scheme=scheme, compiler=compiler)

    def _python(self, plan: Plan) -> Python:
        """Return the image's Python, unpacked on this host."""
        fetcher = self._builder.fetcher
        version = plan.target.stack.python
        if plan.base.conda:
            folder = fetch_image_python(plan.base.conda, plan.target, fetcher)
            return CondaPython(root=folder / "python", version=version)
        return system_python(self._system.layers, version, fetcher.cache)
