"""`buildtool build`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from buildtool import api
from buildtool.api.building import BASE_MODES, BUILDERS, COMPRESSIONS
from buildtool.ci import actions
from buildtool.cli import options
from buildtool.cli.base import Command
from buildtool.cli.output import print_outcomes
from buildtool.cli.probe_options import probe_options


@click.command(
    "build",
    cls=Command,
    examples=[
        "buildtool build pytorch:cuda12.8",
        "buildtool build pytorch:cuda12.8 --archive pytorch.tar --no-validate",
    ],
)
@options.form_options
@options.source_options
@options.network_options
@click.option("--locked", is_flag=True, help="Fail if a lock is missing. Default: write it.")
@click.option(
    "--base",
    type=click.Choice(BASE_MODES),
    default="auto",
    help="Pull a slim target's Debian from its registry, or bootstrap it from a package mirror. "
    "Default: auto, which bootstraps only if no registry answers.",
)
@click.option(
    "--refresh-system",
    is_flag=True,
    help="Make the system layer again, with current packages. Default: reuse the existing one.",
)
@click.option(
    "--builder",
    type=click.Choice(BUILDERS),
    help="Build with a Dockerfile in the engine, or write the layers directly. "
    "Default: dockerfile, or direct if no engine answers.",
)
@click.option(
    "--push",
    metavar="REGISTRY",
    help="Upload the image to this registry, as a candidate for `publish`. Default: no upload.",
)
@click.option(
    "--public",
    is_flag=True,
    help="Push even to a registry that makes new repositories public. Default: refuse to.",
)
@click.option(
    "--cache-from",
    metavar="REGISTRY",
    help="Take the system layer and compiled kernels from this registry. Default: that of --push.",
)
@click.option(
    "--archive",
    type=click.Path(dir_okay=False, path_type=Path, resolve_path=True),
    metavar="FILE",
    help="Write the image to this OCI archive, with the direct builder. Default: no archive.",
)
@click.option(
    "--compression",
    type=click.Choice(COMPRESSIONS),
    default="gzip",
    help="Compress the layers of --push or --archive so. zstd takes the direct builder, pulls "
    "faster, and needs Docker 23 or Podman to pull. Default: gzip.",
)
@click.option(
    "--no-bytecode",
    is_flag=True,
    help="Leave Python bytecode out, with the direct builder. Default: compile it.",
)
@click.option(
    "--jobs",
    type=click.IntRange(min=1),
    metavar="N",
    help="Use this many cores, with the direct builder. Default: all.",
)
@click.option(
    "--no-validate", is_flag=True, help="Build without running the probe. Default: run it."
)
@probe_options
@options.reports_option
@options.engine_option
@options.json_option
@options.session_options
def command(
    session: api.Session,
    selection: api.Selection,
    no_bytecode: bool,
    no_validate: bool,
    probing: api.ProbeOptions,
    as_json: bool,
    **values: Any,
) -> None:
    """Every chosen cell is tried, and the exit code is the highest of theirs."""
    # BUILDTOOL_CHECKS is only a default, so it does not conflict with --no-validate.
    checks_source = click.get_current_context().get_parameter_source("checks")
    if no_validate and checks_source is not ParameterSource.COMMANDLINE:
        probing = replace(probing, checks=())
    results = api.build(
        session,
        selection,
        bytecode=not no_bytecode,
        validate=not no_validate,
        probing=probing,
        raise_errors=False,
        **values,
    )
    actions.report_outcomes("Build", results.outcomes)
    print_outcomes(results.outcomes, as_json)
    raise click.exceptions.Exit(results.exit_code)
