"""Making what a run mounts over, which an engine cannot do inside a read-only mount."""

import os
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from buildtool.launch import jupyter
from buildtool.launch.run_command import RunOptions
from buildtool.model import layout


def make_mount_points(read_only: Mapping[str, Path], options: RunOptions) -> None:
    """Make the run's mount points in the host's folders, given by their paths in the container."""
    is_folder = {layout.SOURCE: True}
    if options.live:
        is_folder[layout.LIVE] = True
    if options.jupyter_port:
        is_folder[jupyter.IN_CONTAINER] = True
    for mount in options.mounts:
        # The source's place has a mount of its own, which is writable.
        if not mount.target.startswith(f"{layout.SOURCE}/"):
            is_folder[mount.target] = mount.source.is_dir()

    for target, wants_folder in is_folder.items():
        for top, folder in read_only.items():
            if PurePosixPath(target).is_relative_to(top):
                _make(folder / PurePosixPath(target).relative_to(top), folder, wants_folder)


def _make(path: Path, inside: Path, is_folder: bool) -> None:
    # A link in an image must not lead to this host's own folders.
    if os.path.lexists(path) or not path.resolve().is_relative_to(inside.resolve()):
        return
    if not path.parent.exists():
        _make(path.parent, inside, True)
    if is_folder:
        path.mkdir()
    else:
        path.touch()
    path.chmod(0o755)
