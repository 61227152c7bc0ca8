"""Which layers an image has above its system layer, and the key of each."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from buildtool.build.contents import Draft
from buildtool.build.direct import trees
from buildtool.build.direct.layers import LayerMaker
from buildtool.build.direct.schedule import Job
from buildtool.build.direct.store import LayerStore
from buildtool.build.grouping import Group, group_wheels
from buildtool.core.cache import Cache
from buildtool.core.files import sha256_json
from buildtool.core.trees import tree_checksum, whole_tree
from buildtool.fetch.python import python_key
from buildtool.fetch.toolkit import toolkit_identity
from buildtool.formats.oci.layer import Layer
from buildtool.formats.oci.packing import as_zstd

# Raise this whenever the same wheels would give other bytes.
LAYER_FORMAT = 1


def layer_jobs(draft: Draft, maker: LayerMaker) -> list[Job]:
    """Return a job for each layer, from the bottom of the image to its top."""
    python = maker.compiler.python.identity if maker.compiler else None
    base = draft.plan.base.packages

    def key(*inputs: object) -> str:
        return sha256_json([LAYER_FORMAT, vars(maker.scheme), python, inputs])

    jobs = []
    if draft.python:
        archives = draft.plan.base.conda
        write = partial(trees.python_layer, maker, draft.python)
        python_job = Job(key=key(python_key(archives)), write=write, needs=archives, shared=True)
        jobs.append(python_job)

    for group in group_wheels(base, draft.own_wheels):
        hashes = [wheel.sha256 for wheel in group.wheels]
        write = partial(maker.from_wheels, group)
        jobs.append(Job(key=key(group.title, hashes), write=write, needs=group.wheels, shared=True))

    if draft.toolkit:
        identity = toolkit_identity(draft.plan.target, draft.plan.catalog)
        toolkit_key = key("nvcc", identity, [wheel.sha256 for wheel in base])
        write = partial(trees.linked_toolkit_layer, maker, draft.plan, draft.toolkit)
        jobs.append(Job(key=toolkit_key, write=write, needs=base, shared=True))

    if draft.source_wheels:
        group = Group(title="the source's packages", wheels=draft.source_wheels)
        write = partial(maker.from_wheels, group)
        jobs.append(Job(key=key([wheel.sha256 for wheel in group.wheels]), write=write))

    if draft.source:
        # Keyed by content: another release may have let other files of the same commit in.
        checksum = tree_checksum(whole_tree(draft.source))
        write = partial(trees.source_layer, maker, draft.folder)
        jobs.append(Job(key=key("source", checksum), write=write))

    # The probe is apart from the manifest, so that a new pin or project does not upload it again.
    checksum = tree_checksum(trees.runtime_files(draft.folder))
    write = partial(trees.runtime_layer, maker, draft.folder)
    jobs.append(Job(key=key("runtime", checksum), write=write, shared=True))

    write = partial(trees.overlay_layer, maker, draft.folder)
    jobs.append(Job(key=key("overlay", draft.overlay.inputs), write=write))
    return jobs


def zstd_jobs(system: Sequence[Layer], jobs: Sequence[Job], cache: Cache) -> list[Job]:
    """Return jobs that give the system's layers, and those of `jobs`, compressed with zstd."""
    store = LayerStore(cache=cache, remote=None)

    def write(job: Job) -> Layer:
        return as_zstd(store.make(job.key, job.wheels, job.write, shared=job.shared), cache)

    converted = []
    for layer in system:
        key = sha256_json([layer.diff_id, "zstd"])
        converted.append(Job(key=key, write=partial(as_zstd, layer, cache), shared=True))
    for job in jobs:
        converted.append(
            replace(job, key=sha256_json([job.key, "zstd"]), write=partial(write, job))
        )
    return converted
