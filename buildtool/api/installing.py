"""Put a cell into a virtual environment."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from buildtool.api.arguments import StrPath, absolute, as_tuple, refuse_beside, source_folders
from buildtool.api.pipeline import failure_kept, for_each
from buildtool.api.probing import checked_probing, reports_folder
from buildtool.api.results import CellResults, finish
from buildtool.api.session import Session
from buildtool.build.venv import installer
from buildtool.clients.host.gpus import host_if_any
from buildtool.config.select import Selection, with_sources
from buildtool.launch.subject import find_subject
from buildtool.lock.planning import make_plan
from buildtool.lock.store import LockStore, Policy
from buildtool.model import layout
from buildtool.model.cell import Cell
from buildtool.model.probe_options import ProbeOptions
from buildtool.model.venv import Venv
from buildtool.validate.installed import probe
from buildtool.validate.outcome import Outcome


@dataclass(frozen=True, kw_only=True)
class InstallResult(CellResults):
    """Holds the environment's folder, and the outcome of its one cell."""

    folder: Path

    @property
    def outcome(self) -> Outcome:
        return self.outcomes[0]

    def as_json(self) -> dict[str, Any]:
        entry = self.outcome.as_json()
        fields = ("id", "level", "checks", "report", "error")
        return {"folder": str(self.folder)} | {name: entry[name] for name in fields}


def install(
    session: Session,
    cell: str,
    into: StrPath,
    *,
    python: str | None = None,
    with_parts: Sequence[str] = (),
    without_parts: Sequence[str] = (),
    sources: Mapping[str, StrPath] | None = None,
    cache_from: str | None = None,
    gpus: Sequence[str] = (),
    driver: str | None = None,
    use_gpu: bool = True,
    validate: bool = True,
    probing: ProbeOptions | None = None,
    reports: StrPath | None = None,
    raise_errors: bool = True,
    registry: str | None = None,
) -> InstallResult:
    """Install a cell in the folder `into` and, unless `validate` is false, run the probe there.

    A project's name alone picks the target that fits `gpus` and `driver`, which default to this
    host's. If `use_gpu` is false, the host's GPUs are not considered. No engine is needed.
    With `registry`, the packages are those of the published image that `pull` would choose.
    """
    folder = absolute(into)
    probe_options = checked_probing(probing)
    selection = Selection(
        ids=[cell], with_parts=as_tuple(with_parts), without_parts=as_tuple(without_parts)
    )
    if registry is not None:
        of_a_recipe = {"--with": with_parts, "--without": without_parts, "--source": sources}
        other_origins = {"--cache-from": cache_from, "--wheelhouse": session.wheelhouses}
        refuse_beside("--from", of_a_recipe | other_origins)

    with session.active(), session.fetching() as fetcher:
        workspace = session.load_workspace()
        host = host_if_any(workspace.catalog, as_tuple(gpus), driver) if use_gpu else None

        def check(venv: Venv, outcome: Outcome) -> None:
            if validate:
                outcome.evidence = probe(
                    venv, probe_options, reports_folder(reports, fetcher.cache), fetcher
                )
                outcome.evidence.verify(probe_options.require)

        def install_cell(cell: Cell, outcome: Outcome) -> None:
            installer.require_no_image_parts(selection.with_parts)
            plan = make_plan(cell, LockStore(workspace, fetcher, Policy.MISSING))
            check(installer.install(plan, folder, fetcher, python, cache_from), outcome)

        if registry is None:
            chosen = find_subject(workspace, selection, host, None).cell
            # Only an image from an engine can have no cell, and no engine was given.
            assert chosen is not None
            (outcome,) = for_each(with_sources([chosen], source_folders(sources)), install_cell)
        else:
            # Imported here: most installs ask no registry, and httpx is slow to import.
            from buildtool.api.from_registry import choose_published
            from buildtool.build.venv.published import install_published

            client, choice = choose_published(session, registry, cell, workspace, host)
            outcome = Outcome(id=choice.remote.image.labels[layout.CELL_LABEL])
            with failure_kept(outcome, workspace, set()):
                venv = install_published(
                    client, choice.remote, folder, python, workspace.catalog, fetcher.cache
                )
                check(venv, outcome)
    return finish(InstallResult(outcomes=(outcome,), folder=folder), raise_errors)
