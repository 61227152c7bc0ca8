"""`buildtool run`."""

import shlex
from pathlib import Path
from typing import Any

import click

from buildtool import api
from buildtool.cli import options
from buildtool.cli.base import Command


@click.command(
    "run",
    cls=Command,
    examples=[
        "buildtool build pytorch:cuda12.8",
        "buildtool run pytorch:cuda12.8 -- python --version",
    ],
)
@options.cell_argument
@options.argument(
    "words",
    "[TASK] [-- ARGUMENT...]",
    "A task of the recipe with more arguments for it, or any other command. Default: a shell.",
    nargs=-1,
)
@click.option(
    "--workspace",
    "folder",
    type=options.FOLDER,
    default="workspace",
    metavar="DIR",
    help="Mount this folder as /workspace, which holds data/ and out/. Default: ./workspace.",
)
@click.option(
    "--data",
    type=options.FOLDER,
    metavar="DIR",
    help="Mount this folder as /workspace/data. Default: data/ in the folder of --workspace.",
)
@options.repeatable(
    "--mount",
    "mounts",
    "DIR[:PATH][:ro]",
    "Also mount this folder, at PATH or else at its own path; :ro makes it read-only. "
    "Default: none.",
)
@options.repeatable(
    "--env",
    "env",
    "NAME[=VALUE]",
    "Set this variable, to this shell's value if none is given. "
    "Default: pass on only the tokens for Hugging Face, W&B and Comet.",
)
@options.repeatable(
    "--env-file",
    "env_files",
    "FILE",
    "Set the variables in this file of NAME=VALUE lines. Default: none.",
    type=click.Path(dir_okay=False, path_type=Path),
)
@options.working_copy_option
@click.option(
    "--live",
    is_flag=True,
    help="Work in the working copy itself, writable and with its ignored files: the folder of "
    "--source, or else the recipe's. Default: work in a copy.",
)
@options.processes_option
@click.option(
    "--resume",
    is_flag=True,
    help="Continue the task from its newest complete checkpoint. Default: off.",
)
@click.option(
    "--jupyter", is_flag=True, help="Serve JupyterLab on loopback, with a token. Default: off."
)
@click.option(
    "--port",
    type=click.IntRange(1, 65535),
    default=8888,
    metavar="PORT",
    help="Serve JupyterLab on this port. Default: 8888.",
)
@click.option(
    "--network",
    metavar="NAME",
    help="Put the container on this network, such as host or none. Default: the engine's own.",
)
@options.host_options
@click.option(
    "--no-gpu", is_flag=True, help="Run on the CPU only. Default: use this host's GPUs, if any."
)
@click.option(
    "--image",
    metavar="NAME",
    help="Start this local image of the cell. Default: the one that `build` or `pull` left.",
)
@click.option(
    "--registry",
    metavar="REGISTRY",
    help="Run the published image that `pull` would choose there, with its layers unpacked in "
    "the cache and mounted. Default: a cell of the workspace, or an image that is here.",
)
@options.venv_option
@options.with_option
@options.without_option
@click.option(
    "--dry-run", is_flag=True, help="Only print the command that would run. Default: run it."
)
@options.network_options
@options.engine_option
@options.session_options
def command(
    session: api.Session,
    wanted: str,
    words: tuple[str, ...],
    jupyter: bool,
    port: int,
    no_gpu: bool,
    **values: Any,
) -> None:
    """A project's name alone picks the target for this host. The exit code is the command's."""
    jupyter_port = port if jupyter else None
    result = api.run(
        session, wanted, words, jupyter_port=jupyter_port, use_gpu=not no_gpu, **values
    )
    if result.command is not None:
        click.echo(shlex.join(result.command))
    raise click.exceptions.Exit(result.exit_code)
