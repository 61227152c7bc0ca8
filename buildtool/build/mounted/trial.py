"""Try whether a cell starts: run the probe's first two checks, without building an image."""

import json
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from buildtool.build.mounted.environment import Mounter, can_mount
from buildtool.build.mounted.unpacked import Unpacking
from buildtool.build.prepare import prepare
from buildtool.build.sandbox import with_packages
from buildtool.build.system import Systems
from buildtool.clients.engine.gpus import NO_GPUS
from buildtool.core import programs
from buildtool.core.progress import step
from buildtool.errors import HostError
from buildtool.fetch.wheels import Fetcher
from buildtool.model.finding import Finding
from buildtool.model.image import Image
from buildtool.model.plan import Plan
from buildtool.model.probe_options import RESTRICTIONS
from buildtool.runtime.probe.report import PASSED

_OUT = "/tmp/report"
_CHECKS = ("requirements", "imports")
# The trials share this volume, so that Python compiles each module once.
_BYTECODE = "/var/tmp"


@dataclass(frozen=True, kw_only=True)
class TrialResult:
    """`detail` and `log` are those of the check that failed, or else of `imports`."""

    passed: bool
    detail: str
    log: str
    # The audit's warnings.
    findings: Sequence[Finding] = ()
    # How long the project's own code ran.
    seconds: float = 0.0


@dataclass(kw_only=True)
class Trials:
    """Closing `stack` removes what the trials share. `build` is for what cannot be mounted."""

    systems: Systems
    fetcher: Fetcher
    stack: ExitStack
    build: Callable[[Plan], Image]
    _first_system: Image = field(init=False)

    def run(self, plan: Plan) -> TrialResult:
        # A vendor's torch is in its image, and `run` steps write anywhere.
        if plan.target.is_vendor or plan.cell.run:
            return self._probe(self.build(plan), [], ())
        system = self._first_system = self.systems.provide(plan.target)
        if not self._can_mount:
            return self._probe(self.build(plan), [], ())

        with self.fetcher.cache.scratch() as scratch:
            with Unpacking(self.fetcher.cache) as unpacking:
                contents = prepare(plan, self.fetcher, scratch, hooks=unpacking.hooks)
            system = with_packages(self.systems, system, plan.cell.system)
            engine = self.systems.engine
            mounter = Mounter(engine=engine, fetcher=self.fetcher, system=system, folder=scratch)
            options = mounter.cell(contents)
            options += [f"--volumes-from={self._keeper}", f"--env=PYTHONPYCACHEPREFIX={_BYTECODE}"]
            warnings = [one for one in contents.audit.findings if one.severity == "warning"]
            return self._probe(system, options, warnings)

    @cached_property
    def _can_mount(self) -> bool:
        return can_mount(self.systems.engine, self._first_system, self.fetcher.cache)

    @cached_property
    def _keeper(self) -> str:
        """Return a container that never runs, and holds the volume for the bytecode."""
        image = self._first_system
        options = ["--network=none", f"--volume={_BYTECODE}", *image.platform_options]
        return self.stack.enter_context(self.systems.engine.container(options, image.id, "true"))

    def _probe(
        self, image: Image, options: Sequence[str], findings: Sequence[Finding]
    ) -> TrialResult:
        engine = self.systems.engine
        command = ["buildtool-check", "--out", _OUT, *(f"--check={name}" for name in _CHECKS)]
        options = [*options, *RESTRICTIONS, NO_GPUS, *image.platform_options]
        with self.fetcher.cache.scratch() as scratch:
            with step("start it"), engine.container(options, image.id, *command) as container:
                output = engine.call("start", "--attach", container).stderr
                engine.copy_out(container, _OUT, scratch / "out")
            if not (scratch / "out/report.json").is_file():
                raise HostError(
                    "the probe did not start",
                    detail=programs.tail(output),
                    next_step=f"check that `{engine.kind} run` works for {image.platform} images",
                )
            return _result(scratch / "out", findings)


def _result(folder: Path, findings: Sequence[Finding]) -> TrialResult:
    report = json.loads((folder / "report.json").read_bytes())
    checks = {check["name"]: check for check in report["checks"]}
    check = checks["imports"]
    if check["status"] == PASSED and checks["requirements"]["status"] != PASSED:
        check = checks["requirements"]
    log = folder / "logs" / f"{check['name']}.log"
    return TrialResult(
        passed=check["status"] == PASSED,
        detail=check["detail"],
        log=log.read_text(encoding="utf-8", errors="replace") if log.is_file() else "",
        findings=findings,
        seconds=checks["imports"]["seconds"],
    )
