"""buildtool against the fastest peer of each race: `python -m benchmarks.races [RACE]...`.

It needs root on Debian 12 and 45 GB of disk. It fetches and starts engines of its own.
"""

import argparse
import os
import statistics
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from benchmarks import peers
from benchmarks.bench import CELL, PINS, SECOND, Bench, Time, lock_second, set_up
from benchmarks.measure import TOOL
from benchmarks.services import empty_registry, private_engine, run
from buildtool.build.direct.records import Record
from buildtool.clients.engine import Engine
from buildtool.clients.registry.address import Address
from buildtool.clients.registry.cache import RegistryCache
from buildtool.clients.registry.client import Registry
from buildtool.clients.registry.push import LayerSender
from buildtool.core.cache import Cache

IMAGE = f"localhost/buildtool/{CELL}"
# A row's name, our time and the peer's.
Rows = Iterator[tuple[str, Time, Time]]


def _ours(engine: Engine, verb: str, *words: str) -> list[str]:
    return [*TOOL, verb, f"--engine={engine.program}", *words]


def _run(engine: Engine, cell: str, *options: str) -> list[str]:
    return _ours(engine, "run", cell, "--network=none", *options, "--", *peers.IMPORT)


def _build(engine: Engine, builder: str, *options: str) -> list[str]:
    return _ours(engine, "build", CELL, f"--builder={builder}", "--no-validate", *options)


def first_step(bench: Bench) -> Rows:
    docker = bench.engines["Docker"]

    def peer(own: str) -> Time:
        build = peers.in_steps(docker, bench.system, own)
        return bench.timed("peer", build, peers.import_in(docker, peers.IMAGE))

    first_peer = peer("own")
    bench.forget("unpacked", "audits")
    yield "`run`, with the audit", bench.timed("run", _run(docker, CELL)), first_peer
    bench.forget("unpacked")
    yield "`run`", bench.timed("run", _run(docker, CELL)), first_peer
    for pin, name in zip(PINS, ("a second project", "a new pin"), strict=True):
        lock_second(pin)
        yield f"`run`, {name}", bench.timed("run", _run(docker, SECOND)), peer(pin)
    bench.forget("unpacked")
    bench.empty(docker)


def _into(bench: Bench, name: str, peer: Time) -> Rows:
    engine = bench.engines[name]
    for builder in ("dockerfile", "direct"):
        bench.empty(engine)
        bench.forget("layers")
        ours = bench.timed(builder, _build(engine, builder), peers.import_in(engine, IMAGE))
        yield f"`build --builder {builder}`, {name}", ours, peer
    bench.empty(engine)


def on_docker(bench: Bench) -> Rows:
    docker = bench.engines["Docker"]
    build = peers.in_one_step(docker, bench.system)
    peer = bench.timed("peer", build, peers.import_in(docker, peers.IMAGE))
    yield from _into(bench, "Docker", peer)


def on_podman(bench: Bench) -> Rows:
    """Race into Podman and to a registry. One build of the peer's serves both."""
    podman = bench.engines["Podman"]
    built = bench.timed("peer's build", peers.in_one_step(podman, bench.system))
    imported = bench.timed("peer's import", peers.import_in(podman, peers.IMAGE), inputs=None)
    with empty_registry(bench.folder / "registry") as registry:
        run(*peers.push_zstd(podman, bench.system, f"{registry}/pytorch:system"))
        push = peers.push_zstd(podman, peers.IMAGE, f"{registry}/pytorch:peer")
        pushed = bench.timed("peer's push", push, inputs=None)
    bench.empty(podman)
    with empty_registry(bench.folder / "registry") as registry:
        _push_system_layer(registry)
        bench.forget("layers")
        ours = _build(bench.engines["Docker"], "direct", "--push", registry)
        yield "wheels to a registry", bench.timed("direct", ours), built + pushed
    yield from _into(bench, "Podman", built + imported)


def _push_system_layer(registry: str) -> None:
    shelf = RegistryCache(Registry(Address.parse(registry)), Cache())
    sender = LayerSender(shelf=shelf, project="pytorch")
    for system in filter(None, map(Record.read, Cache().root.glob("systems/*"))):
        for layer in system.layers:
            sender.send(layer, lambda: None)


def fresh_host(bench: Bench, runs: int) -> Rows:
    engine = bench.engines["zstd"]
    with empty_registry(bench.folder / "registry") as registry:
        checks = ("--check=requirements", "--check=imports")
        push = ("--compression=zstd", "--base=bootstrap", "--push", registry)
        run(*_ours(bench.engines["Docker"], "build", CELL, *push, *checks))
        run(*TOOL, "publish", CELL, "--registry", registry, "--allow=imports")
        bench.empty(bench.engines["Docker"])
        run(*TOOL, "cache", "prune")
        timed = partial(bench.timed, inputs="registry/**/data")
        for _ in range(runs):
            with bench.bare(engine):
                peer = timed("peer", peers.import_in(engine, f"{registry}/{CELL}"))
            with bench.bare(engine), tempfile.TemporaryDirectory(dir=bench.folder) as cache:
                command = _run(engine, CELL, "--registry", registry)
                ours = timed("run", ["env", f"BUILDTOOL_CACHE={cache}", *command])
            yield "`run --registry`", ours, peer


def _repeated(race: Callable[[Bench], Rows], bench: Bench, runs: int) -> Rows:
    for _ in range(runs):
        yield from race(bench)


RACES: dict[str, Callable[[Bench, int], Rows]] = {
    "first-step": partial(_repeated, first_step),
    "docker": partial(_repeated, on_docker),
    "podman": partial(_repeated, on_podman),
    "fresh-host": fresh_host,
}


def report(results: dict[str, list[tuple[Time, Time]]]) -> None:
    print("| race | buildtool | the peer | speed-up | largest process |")
    for name, runs in results.items():
        ours = statistics.median(time.seconds for time, _ in runs)
        peer = statistics.median(time.seconds for _, time in runs)
        memory = max(time.memory for time, _ in runs)
        print(f"| {name} | {ours:.1f} s | {peer:.1f} s | {peer / ours:.2f} | {memory:.0f} MB |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("races", nargs="*", metavar="RACE", help=f"of {', '.join(RACES)}")
    parser.add_argument("--runs", type=int, default=1)
    parser.add_argument("--docker", default="docker-20.10", help="or docker-current")
    parser.add_argument("--podman", default="podman-5", help="or podman-4.3")
    parser.add_argument("--zstd", default="docker-current", help="the engine of the fresh host")
    options = parser.parse_args()
    if not set(options.races) <= set(RACES):
        parser.error(f"the races are {', '.join(RACES)}")

    os.environ["DOCKER_BUILDKIT"] = "1"
    results = defaultdict(list)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=Cache().folder("tmp"))))
        names = {"Docker": options.docker, "Podman": options.podman, "zstd": options.zstd}
        engines = {
            role: stack.enter_context(private_engine(name, folder / f"engine-{role}"))
            for role, name in names.items()
        }
        bench = set_up(folder, engines)
        for race in options.races or RACES:
            print(race, flush=True)
            for name, ours, peer in RACES[race](bench, options.runs):
                results[name].append((ours, peer))
    report(results)


if __name__ == "__main__":
    main()
