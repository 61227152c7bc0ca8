"""Take several cells through the stages, so that one cell's failure does not stop the others."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from buildtool.adopt.record import warn_if_behind
from buildtool.api.builders import Builders, BuildOptions
from buildtool.build.identity import current_plan, is_built_from
from buildtool.build.system import warn_of_gaps
from buildtool.clients.engine import Engine
from buildtool.config.workspace import Workspace
from buildtool.core import progress
from buildtool.core.cache import Cache
from buildtool.core.os_errors import host_failures
from buildtool.core.resources import builtin_root
from buildtool.errors import BuildtoolError, CheckError, HostError
from buildtool.fetch.wheels import Fetcher
from buildtool.lock.devel import warn_of_missing_compiler
from buildtool.lock.planning import make_plan
from buildtool.lock.store import LockStore, Policy
from buildtool.model import layout
from buildtool.model.cell import Cell
from buildtool.model.image import Image
from buildtool.model.plan import cell_image
from buildtool.model.probe_options import ProbeOptions
from buildtool.runtime.probe.report import FAILED
from buildtool.validate.outcome import Outcome
from buildtool.validate.run import validate

# The registry client is imported where it is used, since a rebuild must start quickly.
if TYPE_CHECKING:
    from buildtool.clients.registry.client import Registry
    from buildtool.explain import Diagnosis
    from buildtool.publish.naming import PublishOptions


def for_each(
    cells: Sequence[Cell],
    work: Callable[[Cell, Outcome], object],
    workspace: Workspace | None = None,
) -> list[Outcome]:
    """Call `work` for every cell. A failure is reported at once and kept in the cell's outcome.

    Its logs are searched for the shipped failure signatures, and for those of `workspace`.
    """
    outcomes = [Outcome(id=cell.id) for cell in cells]
    reported: set[str] = set()
    for cell, outcome in zip(cells, outcomes, strict=True):
        with failure_kept(outcome, workspace, reported):
            work(cell, outcome)
    return outcomes


@contextmanager
def failure_kept(
    outcome: Outcome, workspace: Workspace | None, reported: set[str]
) -> Iterator[None]:
    """Keep the block's failure in `outcome`, and report it unless it is among the `reported`."""
    try:
        with host_failures():
            yield
    except BuildtoolError as error:
        outcome.error = error
        outcome.findings = known_causes(outcome, workspace.root if workspace else builtin_root())
        # Many cells may fail in the same way, such as when no engine answers.
        if str(error) not in reported:
            reported.add(str(error))
            progress.error(f"error: {error}")
            for finding in outcome.findings:
                progress.error(str(finding))


def known_causes(outcome: Outcome, root: Path) -> list["Diagnosis"]:
    """Return the known failures that a failed cell's logs show."""
    logs = _failure_logs(outcome)
    if not logs:
        return []
    from buildtool.explain import explain_logs, load_signatures

    try:
        return explain_logs(logs, load_signatures(root))
    except BuildtoolError as error:
        # The failure at hand matters more than the trouble in explaining it.
        progress.warn(f"warning: {error}")
        return []


def _failure_logs(outcome: Outcome) -> list[Path]:
    logs = []
    if outcome.error and outcome.error.log:
        logs.append(outcome.error.log)
    if outcome.evidence:
        for check in outcome.evidence.checks:
            if check.status == FAILED and check.log:
                logs.append(outcome.evidence.folder / check.log)
    return [log for log in logs if log.is_file()]


def exit_code(outcomes: Sequence[Outcome]) -> int:
    """Return the highest exit code of the outcomes' errors, or 0 if there is none."""
    return max((outcome.error.exit_code for outcome in outcomes if outcome.error), default=0)


def build_cells(
    workspace: Workspace,
    cells: Sequence[Cell],
    fetcher: Fetcher,
    connect: Callable[[], Engine],
    options: BuildOptions,
    reports: Path,
) -> list[Outcome]:
    """Build, probe and push each cell, as `options` ask.

    `connect` is called late, so that bad input is reported even where no engine answers.
    """
    store = LockStore(workspace, fetcher, Policy.CHECK if options.locked else Policy.MISSING)
    builders = Builders(fetcher=fetcher, connect=connect, options=options)

    def work(cell: Cell, outcome: Outcome) -> None:
        plan = make_plan(cell, store)
        warn_of_missing_compiler(plan)
        built = builders.build(plan)
        outcome.image = built.image
        outcome.builder = built.builder
        outcome.archive = options.archive
        warn_of_gaps(built.image)
        warn_if_behind(cell, fetcher.cache)
        if options.probing and builders.engine:
            probe_image(builders.engine, outcome.image, outcome, options.probing, reports, fetcher)
        elif options.probing:
            outcome.not_probed = "no container engine answers"
        # Last, so that an image that fails here gets no name in the registry.
        if built.push:
            pushed = built.push()
            outcome.digest = pushed.digest
            outcome.remote = pushed.image.name

    with fetcher.cache.in_use():
        return for_each(cells, work, workspace)


def validate_cells(
    workspace: Workspace,
    cells: Sequence[Cell],
    engine: Engine,
    probing: ProbeOptions,
    reports: Path,
    name: str | None = None,
    fetcher: Fetcher | None = None,
) -> list[Outcome]:
    """Probe the cells' local images, or the image called `name` as the one cell's."""

    def work(cell: Cell, outcome: Outcome) -> None:
        outcome.image = engine.inspect(name or cell_image(cell))
        if outcome.image is None:
            raise HostError(
                f"there is no local image {name or cell_image(cell)}",
                next_step=f"buildtool build {cell.id}",
            )
        outcome.id = outcome.image.labels.get(layout.CELL_LABEL, cell.id)
        if name is None and not is_built_from(outcome.image.labels, current_plan(cell, workspace)):
            progress.warn(
                f"warning: {cell.id} has changed since this image was built; build it again"
            )
        probe_image(engine, outcome.image, outcome, probing, reports, fetcher)

    return for_each(cells, work, workspace)


def validate_candidates(
    workspace: Workspace,
    cells: Sequence[Cell],
    engine: Engine,
    probing: ProbeOptions,
    reports: Path,
    registry: "Registry",
    key: str | None,
    fetcher: Fetcher | None = None,
) -> list[Outcome]:
    """Pull the cells' candidates by digest, and probe them."""
    from buildtool.publish.candidates import find_candidate
    from buildtool.publish.pull import pull_image

    def work(cell: Cell, outcome: Outcome) -> None:
        found = find_candidate(registry, cell, Cache(), plan=current_plan(cell, workspace), key=key)
        outcome.digest = found.digest
        outcome.remote = found.image.name
        outcome.image = pull_image(engine, registry, found)
        probe_image(engine, outcome.image, outcome, probing, reports, fetcher)

    return for_each(cells, work, workspace)


def publish_cells(
    workspace: Workspace, cells: Sequence[Cell], how: "PublishOptions"
) -> list[Outcome]:
    """Publish each cell's candidate. A given report of any other cell stops them all."""
    from buildtool.publish.naming import publish

    chosen_ids = {cell.id for cell in cells}
    for proof in how.given:
        if proof.cell not in chosen_ids:
            raise CheckError(
                f"nothing is published: {proof.origin} is for another image, of {proof.cell}",
                next_step="choose that cell too, or leave the report out",
            )

    def work(cell: Cell, outcome: Outcome) -> None:
        outcome.published = publish(cell, current_plan(cell, workspace), how).as_json()

    return for_each(cells, work)


def plan_checksum(cell: Cell, workspace: Workspace) -> str | None:
    """Return the checksum of the cell's current plan, or None if it cannot be planned."""
    plan = current_plan(cell, workspace)
    return plan.checksum if plan else None


def probe_image(
    engine: Engine,
    image: Image,
    outcome: Outcome,
    probing: ProbeOptions,
    reports: Path,
    fetcher: Fetcher | None,
) -> None:
    outcome.evidence = validate(engine, image, probing, reports, fetcher)
    outcome.evidence.verify(probing.require)
