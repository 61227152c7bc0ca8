"""Run a published image, with no checkout and no pull."""

from pathlib import Path

from buildtool.api.registries import open_registry
from buildtool.api.session import Session
from buildtool.clients.host.gpus import Host
from buildtool.clients.registry.client import Registry
from buildtool.config.workspace import Workspace
from buildtool.core.progress import say
from buildtool.errors import InputError
from buildtool.launch import running
from buildtool.launch.published import published_place, started_from
from buildtool.launch.run_command import RunOptions
from buildtool.model import layout
from buildtool.publish.pull import Choice, choose_for


def choose_published(
    session: Session, registry: str, wanted: str, workspace: Workspace, host: Host | None
) -> tuple[Registry, Choice]:
    """Pick a published image as `pull` does, and say what is known of it."""
    if session.offline:
        raise InputError("--offline excludes a registry", next_step="leave one of them out")
    client = open_registry(registry)
    choice = choose_for(client, wanted, workspace.catalog, host)
    proof = choice.proofs[0]
    say(f"{choice.remote.project}:{choice.tag} reached level {proof.level} on {proof.hardware}")
    return client, choice


def run_published(
    session: Session,
    registry: str,
    wanted: str,
    host: Host | None,
    options: RunOptions,
    working_copy: Path | None,
    workspace: Workspace,
) -> int:
    """Run the command in the image that suits the host, and return its exit code."""
    engine = session.find_engine()
    client, choice = choose_published(session, registry, wanted, workspace, host)
    cell_id = choice.remote.image.labels[layout.CELL_LABEL]
    # The recipe serves only for the edits of a working copy. What runs is what was published.
    cell = None
    if working_copy or options.live:
        cell = next((cell for cell in workspace.all_cells if cell.id == cell_id), None)
    place = published_place(client, choice.remote, cell, engine)
    # Before gigabytes are fetched.
    running.check_options(place, options, working_copy)
    cache = session.open_cache()
    with cache.in_use(), started_from(place, client, choice.remote, options, cache) as ready:
        return running.run(ready, options, working_copy, workspace)
