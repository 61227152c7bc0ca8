"""Keeping downloads, layer writers, bytecode compilers and uploads all going at once."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import Self

from buildtool.build.direct.store import LayerStore, pushed_to
from buildtool.clients.registry.push import LayerSender
from buildtool.formats.oci.layer import Layer
from buildtool.model.lock import Package

# More writers would only wait for the interpreter's lock.
_MOST_WRITERS = 8
_UPLOADS = 4


@dataclass(frozen=True, kw_only=True)
class Job:
    """One layer. `write` may run once `needs` are in the cache."""

    key: str
    write: Callable[[], Layer]
    needs: Sequence[Package] = ()
    # Whether other projects and machines could use it.
    shared: bool = False

    @property
    def wheels(self) -> list[str]:
        return [wheel.sha256 for wheel in self.needs]


class Schedule:
    """Each layer is found or written as soon as it can be, and sent as soon as it exists."""

    def __init__(self, store: LayerStore, sender: LayerSender | None, jobs: int) -> None:
        self._store = store
        self._sender = sender
        self._writers = ThreadPoolExecutor(min(jobs, _MOST_WRITERS))
        self._network = ThreadPoolExecutor(_UPLOADS)
        self.compilers = ThreadPoolExecutor(jobs)
        self._layers: dict[str, Layer] = {}
        self._waiting: list[Job] = []
        # Signals a new layer, or that no more will come.
        self._progress = threading.Condition()
        self._has_ended = False
        # The work under way. The upload of a shared layer has its job, for the record after it.
        self._work: dict[Future[None], Job | None] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        with self._progress:
            self._has_ended = True
            self._progress.notify_all()
        if error and self._sender:
            self._sender.cancelled.set()
        # An interrupt does not wait: nothing half-written has a name in the cache.
        should_wait = error is None or isinstance(error, Exception)
        for pool in (self._writers, self.compilers, self._network):
            pool.shutdown(wait=should_wait, cancel_futures=True)

    def start(self, jobs: Sequence[Job]) -> None:
        """Look for each job's layer, and start writing the others whose wheels are there.

        This serves programs for release 0.1.0. The builder calls the three steps itself.
        """
        self.look_for(jobs)
        self.put_largest_first()
        self.write_ready()

    def look_for(self, jobs: Sequence[Job]) -> int:
        """Queue the jobs whose layers do not exist, in order. Return the size of their wheels."""

        def find(job: Job) -> Layer | None:
            return self._store.find(job.key, job.wheels, shared=job.shared)

        with ThreadPoolExecutor(2 * _UPLOADS) as pool:
            found = list(pool.map(find, jobs))
        for job, layer in zip(jobs, found, strict=True):
            if layer:
                self._done(job, layer)
            else:
                self._waiting.append(job)
        return sum({wheel.sha256: wheel.size for wheel in self.needs()}.values())

    def put_largest_first(self) -> None:
        """Reorder the queue, so that no large job is left to run last, on one core alone."""
        self._waiting.sort(key=lambda job: -sum(wheel.size for wheel in job.needs))

    def in_order(self, jobs: Sequence[Job]) -> Iterator[Layer]:
        """Yield the jobs' layers, waiting for each. Stop at one that will never be written."""
        for job in jobs:
            with self._progress:
                while job.key not in self._layers:
                    if self._has_ended:
                        return
                    self._progress.wait()
            yield self._layers[job.key]

    def needs(self) -> list[Package]:
        """Return the wheels of the layers that cannot be written yet."""
        return [wheel for job in self._waiting for wheel in job.needs]

    def write_ready(self) -> None:
        """Start writing the layers whose wheels have arrived."""
        for job in list(self._waiting):
            if all(self._store.cache.has(wheel.sha256, wheel.size) for wheel in job.needs):
                self._waiting.remove(job)
                self._work[self._writers.submit(self._write, job)] = None

    def send(
        self, layer: Layer, mount_from: Callable[[], str | None], shared: Job | None = None
    ) -> None:
        """Start uploading a layer, if the image goes to a registry."""
        if self._sender:
            self._work[self._network.submit(self._sender.send, layer, mount_from)] = shared

    def finish(self, jobs: Sequence[Job]) -> tuple[Layer, ...]:
        """Wait for all the work, and return the jobs' layers.

        Call it after the audit, whose readings go into the registry's record of each shared layer.
        """
        while self._work:
            # A copy, since each write adds an upload before it ends.
            for future in wait(self._work.copy(), return_when=FIRST_COMPLETED).done:
                future.result()
                job = self._work.pop(future)
                if job and self._sender:
                    layer = self._layers[job.key]
                    sharing = self._network.submit(
                        self._store.share, job.key, layer, job.wheels, self._sender
                    )
                    self._work[sharing] = None
        return tuple(self._layers[job.key] for job in jobs)

    def _write(self, job: Job) -> None:
        self._done(job, self._store.make(job.key, job.wheels, job.write, shared=job.shared))

    def _done(self, job: Job, layer: Layer) -> None:
        with self._progress:
            self._layers[job.key] = layer
            self._progress.notify_all()
        sender = self._sender
        if sender and job.shared:
            self.send(layer, lambda: pushed_to(job.key, sender), job)
        else:
            self.send(layer, lambda: None)
