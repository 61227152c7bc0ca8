"""What an image has under /opt, from its unpacked layers, each laid over those below it."""

import os
import posixpath
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from buildtool.build.mounted.linking import hard_link
from buildtool.fetch.image_layers import UnpackedLayer
from buildtool.formats.oci.splitting import OPAQUE, WHITEOUT, Member, UnsplittableError
from buildtool.model import layout

# A folder's entries by name: other folders, links, and files whose `source` is a whole path.
_Folder = dict[str, Any]
# A link here would lead to this host's own files.
_READ_ON_THE_HOST = (layout.MANIFEST, layout.CONSTRAINTS, layout.SOURCE)


def merge(layers: Sequence[UnpackedLayer]) -> dict[str, Member]:
    """Return the folders, files and symbolic links by their paths, each folder before its entries.

    No path lies below a link, since a layer that has one makes that link a folder.
    """
    root: _Folder = {}
    for layer in layers:
        added = []
        # A whiteout hides only what the lower layers have, wherever it stands in its own.
        for member in layer.split.members:
            parent, _, name = member.path.rpartition("/")
            if name == OPAQUE:
                _folder(root, parent).clear()
            elif name.startswith(WHITEOUT):
                _folder(root, parent).pop(name.removeprefix(WHITEOUT), None)
            else:
                added.append(member)
        for member in added:
            _add(root, member, layer.folder)
    merged = {member.path: member for member in _walk(root, "")}
    for path in _READ_ON_THE_HOST:
        for step in (path, *map(str, PurePosixPath(path).parents)):
            if step[1:] in merged and merged[step[1:]].kind == "symlink":
                raise UnsplittableError(f"{step} is a link")
    if layout.MANIFEST[1:] not in merged:
        raise UnsplittableError(f"it has no {layout.MANIFEST}")
    return merged


def _add(root: _Folder, member: Member, files: Path) -> None:
    if member.kind == "folder":
        _folder(root, member.path)
        return
    if member.kind == "file":
        member = member._replace(source=f"{files}/{member.source}")
    elif member.kind == "hardlink":
        parent, name = posixpath.split(member.source)
        original = _folder(root, parent).get(name)
        if not isinstance(original, Member):
            raise UnsplittableError(f"/{member.path} is a hard link to no file")
        member = original._replace(path=member.path)
    parent, _, name = member.path.rpartition("/")
    _folder(root, parent)[name] = member


def _folder(root: _Folder, path: str) -> _Folder:
    """Return the folder at `path`, which replaces any file or link on the way."""
    for name in path.split("/"):
        if not isinstance(root.get(name), dict):
            root[name] = {}
        root = root[name]
    return root


def _walk(folder: _Folder, prefix: str) -> Iterator[Member]:
    for name, entry in folder.items():
        if isinstance(entry, dict):
            yield Member(f"{prefix}{name}", "folder")
            yield from _walk(entry, f"{prefix}{name}/")
        else:
            yield entry


def link_members(members: Sequence[Member], root: Path) -> None:
    """Make the merged members under `root`, with hard links to the cache's files."""
    for member in members:
        path = f"{root}/{member.path}"
        if member.kind == "folder":
            os.mkdir(path)  # noqa: PTH102 (Path is slow for 60,000 files)
            os.chmod(path, 0o755)  # noqa: PTH101
        elif member.kind == "file":
            hard_link(member.source, path)
    # Last: where names differ only in case, a file system might otherwise write through a link.
    for member in members:
        if member.kind == "symlink":
            (root / member.path).symlink_to(member.source)
