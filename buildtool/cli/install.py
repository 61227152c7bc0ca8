"""`buildtool install`."""

import shlex
from pathlib import Path
from typing import Any

import click

from buildtool import api
from buildtool.cli import options
from buildtool.cli.base import Command
from buildtool.cli.output import print_json, print_table
from buildtool.cli.probe_options import check_options


@click.command("install", cls=Command, examples=["buildtool install pytorch:cuda12.8 --into env"])
@options.cell_argument
@click.option(
    "--into",
    "folder",
    type=options.FOLDER,
    required=True,
    metavar="DIR",
    help="Make the environment in this new folder, or update an earlier install there.",
)
@click.option(
    "--from",
    "registry",
    metavar="REGISTRY",
    help="Take the packages, compiled ones included, and the source from the published image "
    "that `pull` would choose there. Default: from the workspace's recipe and lock.",
)
@click.option(
    "--python",
    metavar="PATH",
    help="Base the environment on this interpreter. "
    "Default: the lock's from conda-forge, or else one that uv finds.",
)
@options.with_option
@options.without_option
@options.source_options
@options.network_options
@click.option(
    "--cache-from",
    metavar="REGISTRY",
    help="Take compiled kernels from this registry. Default: only from the cache.",
)
@options.host_options
@click.option(
    "--no-gpu",
    is_flag=True,
    help="Install the cell whatever this host's GPUs are. Default: check that it fits them.",
)
@click.option(
    "--no-validate", is_flag=True, help="Install without running the probe. Default: run it."
)
@check_options
@options.reports_option
@options.json_option
@options.session_options
def command(
    session: api.Session,
    wanted: str,
    folder: Path,
    no_gpu: bool,
    no_validate: bool,
    as_json: bool,
    **values: Any,
) -> None:
    """It needs no engine. A project's name alone picks the target for this host."""
    result = api.install(
        session,
        wanted,
        folder,
        use_gpu=not no_gpu,
        validate=not no_validate,
        raise_errors=False,
        **values,
    )
    if as_json:
        print_json(result.as_json())
    else:
        _print_install(result)
    raise click.exceptions.Exit(result.exit_code)


def _print_install(result: api.InstallResult) -> None:
    outcome = result.outcome
    if outcome.evidence:
        rows = [[check["name"], check["status"]] for check in outcome.checks]
        print_table([["check", "status"], *rows])
    if not outcome.error:
        folder = str(result.folder)
        click.echo(f"{outcome.id} is installed in {folder}")
        click.echo(f"  next: buildtool run {outcome.id} --venv {shlex.quote(folder)} TASK")
