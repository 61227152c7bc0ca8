"""Rendering Dockerfiles from the templates."""

from collections.abc import Sequence
from pathlib import Path

from buildtool.config.workspace import Workspace, generated_folder
from buildtool.core.documents import shown
from buildtool.core.files import write_atomically
from buildtool.core.progress import say
from buildtool.core.templates import render_template
from buildtool.errors import CheckError
from buildtool.model import layout, run_steps
from buildtool.model.cell import Cell
from buildtool.model.plan import base_image
from buildtool.model.target import Target


def render(template: str, **values: object) -> str:
    """Render a template that may use the paths and labels of an image, as `layout`."""
    return render_template(template, layout=layout, run_steps=run_steps, **values)


def base_dockerfile(
    target: Target, without: Sequence[str] = (), locks: Sequence[str] = ("pylock.toml",)
) -> str:
    """Render a target's base, leaving the system packages in `without` out of it.

    Each of the staged `locks` is installed in a step of its own.
    """
    kind = "vendor" if target.is_vendor else "slim"
    return render(f"{kind}.Dockerfile.j2", target=target, without=without, locks=locks)


def cell_dockerfile(cell: Cell) -> str:
    return render("project.Dockerfile.j2", cell=cell, base=base_image(cell.target))


def generated_dockerfiles(cells: Sequence[Cell]) -> dict[Path, str]:
    """Return the Dockerfiles of the cells and of their bases, by path in the workspace."""
    targets = {cell.target.base_name: cell.target for cell in cells}.values()
    texts = {generated_folder(target): base_dockerfile(target) for target in targets}
    texts |= {generated_folder(cell): cell_dockerfile(cell) for cell in cells}
    return {folder / "Dockerfile": text for folder, text in texts.items()}


def _existing(workspace: Workspace, relative: Path) -> str | None:
    """Return the text of the workspace's own file, or else of the one that it inherits."""
    for root in (workspace.root, workspace.parent):
        if root and (root / relative).is_file():
            return (root / relative).read_text(encoding="utf-8", errors="replace")
    return None


def sync_dockerfiles(workspace: Workspace, cells: Sequence[Cell], *, check: bool) -> list[Path]:
    """Rewrite the outdated Dockerfiles and return their paths. With `check`, fail instead."""
    outdated = {}
    for relative, text in generated_dockerfiles(cells).items():
        if _existing(workspace, relative) != text:
            outdated[workspace.root / relative] = text
    if check and outdated:
        command = ["buildtool", "render"]
        # A plain `render` leaves the optional targets out.
        if any(cell.target.name in workspace.optional_targets for cell in cells):
            command += [cell.id for cell in cells]
        raise CheckError(
            "generated Dockerfiles are missing or out of date",
            detail="\n".join(map(shown, outdated)),
            next_step=" ".join(command),
        )
    if not check:
        workspace.require_writable()
    for path, text in outdated.items():
        write_atomically(path, text)
        say(f"wrote {shown(path)}")
    return list(outdated)
