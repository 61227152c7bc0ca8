"""The engine operations that the tool uses, with both engines' differences in one place."""

import json
import os
import re
import shutil
import subprocess
import tarfile
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Literal

from buildtool import programs
from buildtool.engine.image import Image
from buildtool.errors import BuildtoolError, CheckError, HostError, UnreachableError, disk_full

_NO_ANSWER = re.compile(
    r"dial tcp|no such host|i/o timeout|Client\.Timeout|deadline exceeded|TLS handshake timeout"
    r"|Temporary failure resolving|Could not (resolve|connect)|Unable to connect|proxyconnect"
    r"|network is unreachable|connection refused|connection reset",
    re.IGNORECASE,
)
_NO_IMAGE = re.compile(r"no such (image|object)|image not known", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class BuildRequest:
    context: Path
    tag: str
    platform: str
    log: Path
    stage: str | None = None
    network: Literal["none", "host"] = "none"
    fresh: bool = False
    arguments: Mapping[str, str] = field(default_factory=dict)
    labels: Mapping[str, str] = field(default_factory=dict)
    secrets: Mapping[str, Path] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Engine:
    kind: Literal["docker", "podman"]
    program: Path
    version: str
    storage: Path

    def __str__(self) -> str:
        return f"{self.kind} {self.version}"

    def call(self, *arguments: str | Path) -> subprocess.CompletedProcess[str]:
        return programs.run([self.program, *arguments])

    def require(self, *arguments: str | Path) -> str:
        result = self.call(*arguments)
        if result.returncode:
            raise self.failure(str(arguments[0]), result.stderr)
        return result.stdout

    def failure(self, verb: str, output: str) -> HostError:
        detail = programs.tail(output, 6)
        if "no space left on device" in output.lower():
            return disk_full(f"{self.kind}'s storage, {self.storage}", detail)
        return HostError(
            f"`{self.kind} {verb}` failed",
            detail=detail,
            next_step=f"check the engine with `{self.kind} info`",
        )

    def inspect(self, name: str) -> Image | None:
        result = self.call("image", "inspect", "--", name)
        if result.returncode == 0:
            return Image.from_inspection(name, json.loads(result.stdout)[0])
        if _NO_IMAGE.search(result.stderr):
            return None
        raise self.failure("image inspect", result.stderr)

    def image(self, name: str) -> Image:
        if found := self.inspect(name):
            return found
        raise HostError(
            f"{name} is not in {self.kind}'s image store",
            next_step="if buildx uses a container builder, run `docker buildx use default`",
        )

    def pull(self, name: str, platform: str, *, plain: bool = False) -> Image:
        # Podman does not take a short name to mean the default registry unless told so.
        first = name.partition("/")[0]
        qualified = "/" in name and (first == "localhost" or bool(set(first) & set(".:")))
        source = name if qualified or self.kind == "docker" else f"docker.io/{name}"
        result = self.call(
            "pull", "--quiet", *self._insecure(plain), "--platform", platform, source
        )
        if result.returncode == 0:
            return self.image(name)
        detail = programs.tail(result.stderr, 1)
        if "no space left on device" in detail.lower():
            raise self.failure("pull", detail)
        if _NO_ANSWER.search(result.stderr):
            raise UnreachableError(
                f"cannot reach the registry of {name}",
                detail=detail,
                next_step="set the target's `base` to a mirror's copy, "
                f"or bring the image with `{self.kind} save` and `{self.kind} load`",
            )
        raise HostError(
            f"cannot pull {name}",
            detail=detail,
            next_step=f"check the image's name, or log in with `{self.kind} login`",
        )

    def push(self, image: Image, name: str, *, plain: bool) -> None:
        self.require("tag", image.id, name)
        try:
            result = self.call("push", "--quiet", *self._insecure(plain), name)
        finally:
            # Podman's `rmi` would go on to remove the image's unnamed parents.
            self.call(*(("rmi", name) if self.kind == "docker" else ("untag", image.id, name)))
        if result.returncode:
            raise HostError(
                f"{self.kind} cannot push {name}",
                detail=programs.tail(result.stderr, 3),
                next_step=f"check that {self.kind} reaches the registry and is logged in to it",
            )

    def _insecure(self, plain: bool) -> list[str]:
        """Docker allows HTTP by itself, for loopback and its `insecure-registries`."""
        return ["--tls-verify=false"] if plain and self.kind == "podman" else []

    def import_root(self, archive: Path, name: str, platform: str) -> Image:
        architecture = platform.partition("/")[2]
        which = ["--platform", platform] if self.kind == "docker" else ["--arch", architecture]
        self.require("import", *which, archive, name)
        return self.image(name)

    def load(self, archive: Iterable[bytes]) -> None:
        with tempfile.TemporaryFile() as output:
            command = [str(self.program), "load"]
            process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=output, stderr=output)
            assert process.stdin is not None
            try:
                # An engine that stops reading says why in its output.
                with suppress(BrokenPipeError), process.stdin:
                    process.stdin.writelines(archive)
            except BaseException:
                process.kill()
                process.wait()
                raise
            if process.wait():
                output.seek(0)
                raise self.failure("load", output.read().decode(errors="replace"))

    def read_text(self, image: Image, path: str) -> str:
        """A file of the image, or nothing if it has none."""
        options = ["--network=none", "--entrypoint=never-started"]
        with self.container(options, image.id) as name, tempfile.TemporaryDirectory() as folder:
            self.call("cp", f"{name}:{path}", copy := Path(folder, "copy"))
            return copy.read_text(encoding="utf-8", errors="replace") if copy.is_file() else ""

    def build(self, request: BuildRequest) -> Image:
        command = [str(self.program), "build", "--tag", request.tag]
        command += ["--platform", request.platform, "--network", request.network]
        command += ["--progress=plain"] if self.kind == "docker" else ["--pull=never", "--layers"]
        command += ["--target", request.stage] if request.stage else []
        command += ["--no-cache"] if request.fresh else []
        command += [f"--build-arg={name}={value}" for name, value in request.arguments.items()]
        command += [f"--label={name}={value}" for name, value in request.labels.items()]
        command += [f"--secret=id={name},src={path}" for name, path in request.secrets.items()]
        with request.log.open("wb") as log:
            status = subprocess.call(
                [*command, str(request.context)],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
                env={**os.environ, "DOCKER_BUILDKIT": "1"},
            )
        if status:
            error = self._build_failure(request)
            error.log = request.log
            raise error
        return self.image(request.tag)

    def _build_failure(self, request: BuildRequest) -> BuildtoolError:
        output = request.log.read_text(encoding="utf-8", errors="replace")
        if "no space left on device" in output.lower():
            return self.failure("build", output)
        if request.network == "host" and _NO_ANSWER.search(output):
            return UnreachableError(
                f"cannot reach the system package mirror for {request.tag}",
                detail="\n".join([s for s in output.splitlines() if _NO_ANSWER.search(s)][:3]),
                next_step="make `apt-get update` work on this host, or set http_proxy; "
                "the build uses the same settings",
            )
        # BuildKit numbers the lines that a step printed; they say more than its own summary.
        printed = re.findall(r"^#\d+ \d+\.\d+ (.*)", output.partition("\n------\n")[0], re.M)
        return CheckError(
            f"building {request.tag} failed",
            detail=programs.tail("\n".join(printed) or output),
            next_step=f"read the whole log, {request.log}",
        )

    @contextmanager
    def container(self, options: Sequence[str], image: str, *command: str) -> Iterator[str]:
        """A container that has not started; it and its volumes are removed afterwards."""
        name = self.require("create", "--pull=never", *options, image, *command).strip()
        try:
            yield name
        finally:
            at_once = ["--time=0"] if self.kind == "podman" else []
            self.call("rm", "--force", "--volumes", *at_once, name)

    def copy_out(self, container: str, source: str, folder: Path) -> None:
        """Copy a folder's plain files, if it exists. With no mount, remote engines work too."""
        command = [str(self.program), "cp", f"{container}:{source}", "-"]
        with (
            subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process,
            suppress(tarfile.ReadError),
            tarfile.open(fileobj=process.stdout, mode="r|") as archive,
        ):
            for member in archive:
                parts = PurePosixPath(member.name).parts[1:]
                plain = member.isfile() and parts and ".." not in parts
                if plain and (content := archive.extractfile(member)):
                    path = folder.joinpath(*parts)
                    path.parent.mkdir(parents=True, exist_ok=True)
                    with path.open("wb") as copy:
                        shutil.copyfileobj(content, copy)

    def resources(self) -> tuple[int, int]:
        """The engine's cores and bytes of memory, which may be a virtual machine's."""
        fields = (
            "{{.NCPU}} {{.MemTotal}}"
            if self.kind == "docker"
            else "{{.Host.CPUs}} {{.Host.MemTotal}}"
        )
        cores, memory = self.require("info", "--format", fields).split()
        return int(cores), int(memory)
