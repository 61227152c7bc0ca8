"""What the races share: a workspace, engines, and a cache and a context with the same wheels."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks.measure import TOOL, measure
from benchmarks.services import run
from buildtool.build.direct.bytecode import system_python
from buildtool.build.direct.system import SystemStore
from buildtool.build.stage import stage_wheels
from buildtool.build.system import Systems
from buildtool.clients.engine import Engine
from buildtool.config.select import Selection, select_one
from buildtool.config.workspace import load_workspace
from buildtool.core.cache import Cache, link_or_copy
from buildtool.fetch.wheels import Fetcher
from buildtool.lock.planning import make_plan
from buildtool.lock.store import LockStore, Policy
from buildtool.model.plan import Plan

CELL = "pytorch:cuda12.8"
# A second project on that stack, with one more pin.
SECOND = "app:cuda12.8"
PINS = ("4.66.1", "4.66.2")
_WHEELS = "context/base/install/wheels/*"
_MATRIX = "version: 1\nextends: builtin\nprojects: [pytorch, app]\n"


@dataclass(frozen=True)
class Time:
    """Seconds, and the megabytes of the largest process. Daemons do not count."""

    seconds: float
    memory: float

    def __add__(self, other: "Time") -> "Time":
        return Time(self.seconds + other.seconds, max(self.memory, other.memory))


@dataclass(frozen=True, kw_only=True)
class Bench:
    """`system` names the system layer, which each engine has before the clock starts."""

    folder: Path
    engines: dict[str, Engine]
    system: str

    def timed(
        self, label: str, *commands: Sequence[str | Path], inputs: str | None = _WHEELS
    ) -> Time:
        """Run commands, with nothing left to write and the files `inputs` in the page cache."""
        os.sync()
        for path in self.folder.glob(inputs) if inputs else ():
            with path.open("rb") as source, Path(os.devnull).open("wb") as sink:
                shutil.copyfileobj(source, sink, 1 << 20)
        taken = Time(*measure([[str(word) for word in command] for command in commands], 1))
        print(f"  {label}: {taken.seconds:.1f} s, {taken.memory:.0f} MB", flush=True)
        return taken

    def forget(self, *sections: str) -> None:
        """Remove the runs' workspace, and these sections of the cache."""
        shutil.rmtree(self.folder / "workspace", ignore_errors=True)
        for section in sections:
            shutil.rmtree(Cache().root / section, ignore_errors=True)

    def empty(self, engine: Engine) -> None:
        """Remove everything but the system layer from an engine."""
        system = engine.inspect(self.system)
        listed = set(engine.require("images", "--quiet", "--no-trunc").split())
        others = [name for name in listed if not system or not name.endswith(system.id)]
        if others:
            engine.require("rmi", "--force", *others)
        if engine.kind == "docker":
            engine.require("builder", "prune", "--all", "--force")

    @contextmanager
    def bare(self, engine: Engine) -> Iterator[None]:
        """Leave the engine without even the system layer for a while."""
        self.empty(engine)
        engine.require("rmi", "--force", self.system)
        yield
        self.empty(engine)
        engine.require("load", "--input", self.folder / "system.tar")


def lock_second(pin: str) -> None:
    Path("images/app").mkdir(parents=True, exist_ok=True)
    Path("images/app/project.yaml").write_text(f"extends: pytorch\nrequirements: [tqdm=={pin}]\n")
    run(*TOOL, "lock", SECOND)


def _plan(cell_id: str) -> Plan:
    workspace = load_workspace()
    cell = select_one(workspace, Selection(ids=[cell_id]))
    return make_plan(cell, LockStore(workspace, Fetcher(Cache()), Policy.CHECK))


def set_up(folder: Path, engines: dict[str, Engine]) -> Bench:
    """Fetch the wheels, make the system layer, and move to a cache of the benchmark's own."""
    os.chdir(folder)
    Path("matrix.yaml").write_text(_MATRIX)
    fetcher = Fetcher(Cache())
    cache = Cache(folder / "cache")
    plans = {}
    for pin in PINS:
        lock_second(pin)
        plans[pin] = _plan(SECOND)
    plans["own"] = first = _plan(CELL)
    stage_wheels(first, first.base.packages, fetcher, folder / "context/base")
    for name, plan in plans.items():
        stage_wheels(plan, plan.fetched, fetcher, folder / "context" / name)
        for package in plan.files:
            blob = cache.folder("blobs") / package.sha256
            if not blob.exists():
                link_or_copy(fetcher.cache.blob(package.sha256), blob)
    os.environ["BUILDTOOL_CACHE"] = str(folder / "cache")

    maker, *others = engines.values()
    systems = Systems(engine=maker, cache=cache)
    system = systems.provide(first.target).name
    maker.require("save", "--output", folder / "system.tar", system)
    for engine in others:
        engine.require("load", "--input", folder / "system.tar")
    record = SystemStore(cache=cache, in_engine=systems, shelf=None).provide(first.cell)
    system_python(record.layers, first.target.stack.python, cache)
    run(*TOOL, "audit", CELL)
    return Bench(folder=folder, engines=engines, system=system)
