"""`buildtool explain`."""

from dataclasses import asdict
from pathlib import Path

import click

from buildtool.cli import options
from buildtool.cli.output import print_json
from buildtool.config.workspace import Workspace
from buildtool.explain import describe, explain_logs, load_signatures


@click.command("explain")
@click.argument("logs", metavar="LOG...", nargs=-1, required=True)
@options.json_option
@options.workspace_options
def command(logs: tuple[str, ...], workspace: Workspace, as_json: bool) -> None:
    """LOG is a file, which may be compressed, a tar archive, a results folder, or - for standard
    input. Several are read as the logs of one job."""
    paths = [None if log == "-" else Path(log) for log in logs]
    findings = explain_logs(paths, load_signatures(workspace.root))
    if as_json:
        print_json({"findings": [asdict(finding) for finding in findings]})
        return
    click.echo(describe(findings))
    if not findings:
        click.echo("  next: read its first traceback; catalog/failures.yaml takes new signatures")
