"""The engine operations that the tool uses, the same for Docker and Podman."""

import json
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Literal

from buildtool.clients.engine import archives, snap
from buildtool.clients.engine.building import (
    NO_SELINUX_LABEL,
    BuildRequest,
    build_failure,
    run_build,
)
from buildtool.clients.engine.failures import NO_IMAGE, is_disk_full, pull_failure
from buildtool.clients.engine.guard import container_name, guarded
from buildtool.core import programs
from buildtool.core.os_errors import disk_full
from buildtool.errors import BuildtoolError, HostError
from buildtool.model.image import Image

__all__ = ["NO_SELINUX_LABEL", "BuildRequest", "Engine"]

_PLATFORMS = ("linux/amd64", "linux/arm64")


class UnseenPullError(HostError):
    """The engine has pulled an image, and does not show it."""


@dataclass(frozen=True, kw_only=True)
class Engine:
    """A Docker or Podman that answers. `find_engine` makes one."""

    kind: Literal["docker", "podman"]
    program: Path
    version: str
    storage: Path
    # These two are known for Podman only. A remote one may be in a virtual machine on this host.
    rootless: bool = False
    remote: bool = False

    def __str__(self) -> str:
        return f"{self.kind} {self.version}"

    def call(self, *arguments: str | Path) -> subprocess.CompletedProcess[str]:
        """Run one of the engine's commands, whether or not it succeeds."""
        return programs.run([self.program, *arguments])

    def require(self, *arguments: str | Path) -> str:
        """Run a command that must succeed, and return its standard output."""
        result = self.call(*arguments)
        if result.returncode:
            raise self.failure(str(arguments[0]), result.stderr)
        return result.stdout

    def failure(self, verb: str, output: str) -> HostError:
        """Return the error for a failed command, given its output."""
        detail = programs.tail(output, 6)
        if is_disk_full(output):
            return disk_full(f"{self.kind}'s storage, {self.storage}", detail)
        return HostError(
            f"`{self.kind} {verb}` failed",
            detail=detail,
            next_step=f"check the engine with `{self.kind} info`",
        )

    def inspect(self, name: str, platform: str | None = None) -> Image | None:
        """Return a local image, or None if there is none for `platform`."""
        result = self.call("image", "inspect", "--", name)
        if result.returncode and NO_IMAGE.search(result.stderr):
            return None
        if result.returncode:
            raise self.failure("image inspect", result.stderr)
        found = Image.from_inspection(name, json.loads(result.stdout)[0])
        if found.layers and platform in (None, found.platform):
            return found
        if self.kind == "podman":
            return None
        # Docker's containerd store keeps several platforms under one name, and answers for the
        # host's: with empty fields, from 29.1.2 on, if that one was not pulled.
        candidates = (platform,) if platform else _PLATFORMS
        for wanted in candidates:
            result = self.call("image", "inspect", f"--platform={wanted}", "--", name)
            if result.returncode == 0:
                other = Image.from_inspection(name, json.loads(result.stdout)[0])
                if other.layers and other.platform == wanted:
                    # Its own id is that of a manifest, by which the other commands cannot find it.
                    return replace(other, id=found.id, shares_name=True)
        return None

    def image(self, name: str) -> Image:
        """Return a local image that must exist."""
        if found := self.inspect(name):
            return found
        raise HostError(
            f"{name} is not in {self.kind}'s image store",
            next_step=f"check the name with `{self.kind} images`; if it was just built or pulled, "
            "stop whatever prunes images meanwhile and run this again",
        )

    def pull(self, name: str, platform: str, *, plain: bool = False) -> Image:
        """Pull an image for one platform. `plain` allows a registry without TLS."""
        # Podman does not take a short name to mean the default registry unless told so.
        source = name
        if self.kind == "podman" and not _names_a_registry(name):
            source = f"docker.io/{name}"
        result = self.call(
            "pull", "--quiet", *self._tls_options(plain), "--platform", platform, source
        )
        if result.returncode == 0:
            if pulled := self.inspect(name, platform):
                return pulled
            raise UnseenPullError(
                f"{name} has no image for {platform}",
                detail="Docker before 28.1 cannot tell two platforms under one name apart",
                next_step="name an image for that platform, by its own digest",
            )
        last_line = programs.tail(result.stderr, 1)
        if is_disk_full(last_line):
            raise self.failure("pull", last_line)
        raise pull_failure(self.kind, name, result.stderr)

    def push(self, image: Image, name: str, *, plain: bool) -> None:
        """Push an image as `name`, and leave no local tag of that name behind."""
        self.require("tag", image.id, name)
        try:
            result = self.call("push", "--quiet", *self._tls_options(plain), name)
        finally:
            if self.kind == "docker":
                self.call("rmi", name)
            else:
                # Podman's `rmi` would go on to remove the image's unnamed parents.
                self.call("untag", image.id, name)
        if result.returncode:
            raise HostError(
                f"{self.kind} cannot push {name}",
                detail=programs.tail(result.stderr, 3),
                next_step=f"check that {self.kind} reaches the registry and is logged in to it",
            )

    def _tls_options(self, plain: bool) -> list[str]:
        """Allow plain HTTP for Podman. Docker does so itself, for its insecure registries."""
        return ["--tls-verify=false"] if plain and self.kind == "podman" else []

    def import_root(self, archive: Path, name: str, platform: str) -> Image:
        """Make an image of one layer from a tar of a root file system."""
        if self.kind == "docker":
            options = ["--platform", platform]
        else:
            options = ["--arch", platform.partition("/")[2]]
        with archive.open("rb") as stream:
            self._feed(["import", *options, "-", name], iter(lambda: stream.read(1 << 20), b""))
        return self.image(name)

    def load(self, archive: Iterable[bytes]) -> None:
        # Imported here: a rebuild loads nothing, and must start quickly.
        from buildtool.clients.engine import daemon

        socket = daemon.find_socket(self.program) if self.kind == "docker" else None
        if socket is None:
            self._feed(["load"], archive)
            return
        problem = daemon.load(socket, archive)
        if problem is not None:
            raise self.failure("load", problem)

    def _feed(self, arguments: Sequence[str], archive: Iterable[bytes]) -> None:
        """Run a command that reads an archive from its standard input."""
        problem = archives.feed(self.program, arguments, archive)
        if problem is not None:
            raise self.failure(arguments[0], problem)

    def read_text(self, image: Image, path: str) -> str:
        """Return the text of a file in the image, or an empty string if there is none."""
        options = ["--network=none", "--entrypoint=never-started", *image.platform_options]
        with (
            self.container(options, image.id) as name,
            tempfile.TemporaryDirectory(dir=snap.readable_folder(self.program)) as folder,
        ):
            copy = Path(folder, "copy")
            self.call("cp", f"{name}:{path}", copy)
            return copy.read_text(encoding="utf-8", errors="replace") if copy.is_file() else ""

    def build(self, request: BuildRequest) -> Image:
        """Build an image from a Dockerfile, with the output in `request.log`."""
        if run_build(self.kind, self.program, request) == 0:
            return self.image(request.tag)
        output = request.log.read_text(encoding="utf-8", errors="replace")
        error: BuildtoolError
        if is_disk_full(output):
            error = self.failure("build", output)
        else:
            error = build_failure(request, output)
        error.log = request.log
        raise error

    @contextmanager
    def container(self, options: Sequence[str], image: str, *command: str) -> Iterator[str]:
        """Create a container and yield its name. Remove it and its volumes afterwards."""
        name = container_name()
        with guarded(self.removal(name)) as guard:
            # If this is interrupted, the container may still appear. The watchdog waits for that.
            self.require("create", f"--name={name}", "--pull=never", *options, image, *command)
            try:
                yield name
            finally:
                self.remove(name)
                guard.dismiss()

    def output_of(self, options: Sequence[str], image: str, *command: str) -> str:
        """Run a command in a new container, and return what it printed."""
        with self.container(options, image, *command) as name:
            return self.require("start", "--attach", name)

    def removal(self, container: str) -> list[str]:
        """Return the command that ends and removes a container at once."""
        at_once = ["--time=0"] if self.kind == "podman" else []
        return [str(self.program), "rm", "--force", "--volumes", *at_once, container]

    def remove(self, container: str) -> None:
        programs.run(self.removal(container))

    def copy_folder(self, image: Image, path: str, parent: Path) -> Path:
        """Copy one of an image's folders into `parent`, with its links and modes."""
        options = ["--network=none", "--entrypoint=never-started", *image.platform_options]
        with self.container(options, image.id) as name:
            problem = archives.extract_folder(self.program, name, path, parent)
        if problem is not None:
            raise self.failure("cp", problem)
        return parent / PurePosixPath(path).name

    def copy_in(self, container: str, archive: Path) -> None:
        """Unpack a tar file at the root of a container."""
        with archive.open("rb") as stream:
            self._feed(["cp", "-", f"{container}:/"], iter(lambda: stream.read(1 << 20), b""))

    def copy_out(self, container: str, source: str, folder: Path) -> None:
        """Copy the regular files of a container's folder, if it exists."""
        archives.extract_regular_files(self.program, container, source, folder)

    def resources(self) -> tuple[int, int]:
        """Return the engine's cores and bytes of memory, which may be a virtual machine's."""
        if self.kind == "docker":
            fields = "{{.NCPU}} {{.MemTotal}}"
        else:
            fields = "{{.Host.CPUs}} {{.Host.MemTotal}}"
        cores, memory = self.require("info", "--format", fields).split()
        return int(cores), int(memory)


def _names_a_registry(image: str) -> bool:
    """Tell whether an image's name starts with a host."""
    first, slash, _ = image.partition("/")
    return bool(slash) and (first == "localhost" or "." in first or ":" in first)
