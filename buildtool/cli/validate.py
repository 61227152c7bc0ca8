"""`buildtool validate`."""

from pathlib import Path

import click

from buildtool.cli import options
from buildtool.cli.output import print_outcomes
from buildtool.config.select import Selection, select_buildable, select_one
from buildtool.config.workspace import Workspace
from buildtool.engine import find_engine
from buildtool.fetch.cache import Cache
from buildtool.pipeline import exit_code, validate_cells
from buildtool.validate.run import Probing


@click.command("validate")
@options.form_options
@click.option("--image", metavar="NAME", help="Probe this local image of the one chosen cell.")
@options.probe_options
@options.reports_option
@options.engine_option
@options.json_option
@options.workspace_options
def command(
    workspace: Workspace,
    selection: Selection,
    image: str | None,
    probing: Probing,
    reports: Path | None,
    engine: str | None,
    as_json: bool,
) -> None:
    """This host's GPUs are used if it has any. Nothing is built or pulled."""
    cells = [select_one(workspace, selection)] if image else select_buildable(workspace, selection)
    reports = reports or Cache().root / "reports"
    outcomes = validate_cells(workspace, cells, find_engine(engine), probing, reports, image)
    print_outcomes(outcomes, as_json)
    raise click.exceptions.Exit(exit_code(outcomes))
