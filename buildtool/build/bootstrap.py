"""Making a Debian root file system from the package mirror, where no registry answers."""

import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from shlex import quote

from buildtool.clients import apt
from buildtool.core import programs
from buildtool.core.os_errors import disk_full
from buildtool.errors import HostError, InputError
from buildtool.model import layout
from buildtool.model.target import Target

_RELEASE_NUMBERS = {"11": "bullseye", "12": "bookworm", "13": "trixie"}
_NO_EMULATOR = re.compile("install arch-test|can neither be executed")
_PATH = f"PATH={layout.DEFAULT_PATH}"
# These tags move from release to release, so they name none.
_FLOATING = ("latest", "stable", "oldstable", "testing", "unstable")
# The image gets apt's own example sources, so that the host's mirror and credentials stay out.
_FORGET_HOST = (
    'cd "$1" && rm -f etc/apt/sources.list.d/* && : >etc/hostname && : >etc/resolv.conf && '
    "grep '^deb ' usr/share/doc/apt/examples/sources.list | cut -d' ' -f1-4 >etc/apt/sources.list"
)


def debian_suite(base: str) -> str | None:
    """Return the release name of an official Debian image, or None for any other image."""
    match = re.fullmatch(r"(?:.*/)?debian:([a-z]+|\d+)(?:[.-][\w.-]*)?(?:@.*)?", base)
    if not match or match[1] in _FLOATING:
        return None
    if match[1].isdigit():
        return _RELEASE_NUMBERS.get(match[1])
    return match[1]


def bootstrap(
    target: Target, archive: Path, packages: Sequence[str] = (), commands: Sequence[str] = ()
) -> None:
    """Write a Debian system to a tar file. `commands` run in it after `packages` are installed."""
    suite = debian_suite(target.stack.base)
    if suite is None:
        raise InputError(
            f"{target.where}: {target.stack.base} is not a Debian release that can be bootstrapped",
            next_step="use --base registry, or a base such as debian:bookworm-slim",
        )
    if not shutil.which("mmdebstrap"):
        raise HostError(
            f"bootstrapping Debian {suite} needs mmdebstrap",
            next_step="install the packages mmdebstrap and debian-archive-keyring, "
            "or set the target's `base` to a registry that answers",
        )
    architecture = target.stack.platform.partition("/")[2]
    arguments = ["mmdebstrap", "--variant=minbase", "--format=tar", "--skip=output/dev"]
    arguments.append(f"--architectures={architecture}")
    for package in packages:
        arguments.append(f"--include={package}")
    for command in commands:
        arguments.append(f'--customize-hook=chroot "$1" env -i {_PATH} sh -c {quote(command)}')
    arguments.append(f"--customize-hook={_FORGET_HOST}")
    arguments += [suite, str(archive), *apt.sources_for(suite)]
    result = programs.run(arguments, env={"LC_ALL": "C"})
    if "No space left on device" in result.stderr:
        raise disk_full("the bootstrapped system")
    if result.returncode and _NO_EMULATOR.search(result.stderr):
        raise HostError(
            f"this host cannot run {architecture} programs, which bootstrapping Debian needs",
            detail=programs.tail(result.stderr, 1),
            next_step="install the packages qemu-user-static and arch-test, until "
            f"`arch-test {architecture}` says ok; or build on an {architecture} host",
        )
    if result.returncode:
        raise HostError(
            f"cannot bootstrap Debian {suite}",
            detail=programs.tail(result.stderr, 8),
            next_step="make `apt-get update` work on this host; its Debian mirror is used",
        )
