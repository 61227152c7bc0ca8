"""`buildtool schema`."""

import click

from buildtool.cli.output import print_json
from buildtool.config.json_schema import MODELS, json_schema


@click.command("schema")
@click.argument("kind", type=click.Choice(list(MODELS)))
def command(kind: str) -> None:
    """Editors check and complete matrix.yaml, project.yaml and cluster.yaml with it."""
    print_json(json_schema(kind))
