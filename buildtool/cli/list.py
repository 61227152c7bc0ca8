"""`buildtool list`."""

import json

import click

from buildtool.cli.options import json_option, selection_options, workspace_options
from buildtool.cli.output import print_json, print_table
from buildtool.config.select import Selection, select_cells
from buildtool.config.workspace import Workspace


@click.command("list")
@selection_options
@click.option(
    "--format",
    "form",
    type=click.Choice(["table", "json", "github"]),
    default="table",
    help="`github` is an Actions matrix of the cells that are not excluded.",
)
@json_option
@workspace_options
def command(workspace: Workspace, selection: Selection, form: str, as_json: bool) -> None:
    cells = select_cells(workspace, selection)
    entries = [
        {"id": c.id, "project": c.project, "target": c.target.name, "excluded": c.excluded}
        for c in cells
    ]
    if form == "github":
        click.echo(json.dumps({"include": [entry for entry in entries if not entry["excluded"]]}))
    elif as_json or form == "json":
        print_json(entries)
    else:
        rows = [["cell", "torch", "python", "GPUs"]]
        for cell in cells:
            gpus = " ".join(gpu.name for gpu in cell.target.gpus)
            last = f"excluded: {cell.excluded}" if cell.excluded else gpus
            rows.append([cell.id, cell.target.torch, cell.target.spec.python, last])
        print_table(rows)
