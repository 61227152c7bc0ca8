"""`buildtool completion`."""

import click
from click.shell_completion import get_completion_class

from buildtool.cli import cli


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def command(shell: str) -> None:
    """Load it in the shell's start-up file, as with: eval "$(buildtool completion bash)"."""
    completer = get_completion_class(shell)
    assert completer is not None
    click.echo(completer(cli, {}, "buildtool", "_BUILDTOOL_COMPLETE").source())
    if shell == "bash":
        # Or bash would take `olmo:cuda12.8` for three words.
        click.echo("COMP_WORDBREAKS=${COMP_WORDBREAKS//:/}")
