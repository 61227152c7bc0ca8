"""Putting unpacked wheels together as one environment, by hard links and by mounts."""

import os
import re
import shutil
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from buildtool.build.mounted.unpacked import SCHEME, unpacked_files
from buildtool.fetch.wheels import Fetcher
from buildtool.model.lock import Package
from buildtool.model.target import Target

# So many files take longer to link, and to unlink afterwards, than their folder takes to mount.
_WORTH_A_MOUNT = 500
# A package's folder. Its name goes into an engine's option, so it must be a plain one.
_PACKAGE = re.compile(rf"lib/python{SCHEME.python}/site-packages/\w+(?=/)")


def link_wheels(
    wheels: Sequence[Package], target: Target, fetcher: Fetcher, venv: Path, *, mounts: bool = True
) -> dict[str, Path]:
    """Put the wheels' files into an environment. Of two that hold a path, the later one wins.

    With `mounts`, large packages get empty folders. Return what to mount on each, by its path.
    """

    def place_of(name: str) -> str:
        return name.replace(f"python{SCHEME.python}/", f"python{target.stack.python}/", 1)

    files = unpacked_files(wheels, target, fetcher)
    folders = {str(venv)}
    to_mount = {}
    for package, source in _large_packages(files).items():
        # The empty environment has pip, and a lock may have it too.
        if mounts and not os.path.lexists(venv / place_of(package)):
            _make_folder(f"{venv}/{place_of(package)}", folders)
            to_mount[place_of(package)] = Path(source, package)
            files[source] = [name for name in files[source] if not name.startswith(f"{package}/")]
    for source, names in files.items():
        for name in names:
            path = f"{venv}/{place_of(name)}"
            _make_folder(path.rpartition("/")[0], folders)
            hard_link(f"{source}/{name}", path)
    return to_mount


def _large_packages(files: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """Return the folders that one wheel alone fills with many files, and where that is unpacked."""
    owners: Counter[str] = Counter()
    large: dict[str, str] = {}
    for source, names in files.items():
        counts = Counter(match[0] for match in map(_PACKAGE.match, names) if match)
        owners.update(counts.keys())
        large |= {package: source for package, count in counts.items() if count >= _WORTH_A_MOUNT}
    return {package: source for package, source in large.items() if owners[package] == 1}


def _make_folder(folder: str, existing: set[str]) -> None:
    """Make a folder that any user can read. Paths are text here, since there are 50,000."""
    if folder not in existing:
        _make_folder(folder.rpartition("/")[0], existing)
        Path(folder).mkdir(exist_ok=True)
        Path(folder).chmod(0o755)
        existing.add(folder)


def hard_link(source: str, destination: str) -> None:
    try:
        os.link(source, destination)
    except FileExistsError:
        Path(destination).unlink()
        hard_link(source, destination)
    except OSError:
        # Some file systems have no hard links.
        shutil.copy2(source, destination)
