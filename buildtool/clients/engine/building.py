"""Running `docker build` or `podman build`, and explaining its failure."""

import os
import re
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from buildtool.clients.engine import snap, watchdog
from buildtool.clients.engine.failures import NO_ANSWER
from buildtool.clients.engine.guard import guarded
from buildtool.core import programs
from buildtool.errors import BuildtoolError, CheckError, UnreachableError

# Under SELinux a labelled container reaches neither mounts nor GPUs. Relabelling the mounts
# instead would change the user's data. Without SELinux this does nothing.
NO_SELINUX_LABEL = "--security-opt=label=disable"


@dataclass(frozen=True, kw_only=True)
class BuildRequest:
    context: Path
    tag: str
    platform: str
    log: Path
    stage: str | None = None
    network: Literal["none", "host"] = "none"
    fresh: bool = False
    # Whether Podman caches each step, for which it hashes all that the step mounts.
    keeps_steps: bool = True
    arguments: Mapping[str, str] = field(default_factory=dict)
    labels: Mapping[str, str] = field(default_factory=dict)
    secrets: Mapping[str, Path] = field(default_factory=dict)


def run_build(kind: str, program: Path, request: BuildRequest) -> int:
    """Run a build with the engine `kind`, and return its exit status."""
    command = [str(program), "build", "--tag", request.tag]
    command += ["--platform", request.platform, "--network", request.network]
    if kind == "docker":
        command.append("--progress=plain")
    else:
        layers = "--layers" if request.keeps_steps else "--layers=false"
        command += ["--pull=never", layers, NO_SELINUX_LABEL]
    if request.stage:
        command += ["--target", request.stage]
    if request.fresh:
        command.append("--no-cache")
    command += [f"--build-arg={name}={value}" for name, value in request.arguments.items()]
    command += [f"--label={name}={value}" for name, value in request.labels.items()]
    with snap.within_reach(program, request.context, request.secrets) as (context, secrets):
        command += [f"--secret=id={name},src={path}" for name, path in secrets.items()]
        return _run_logged([*command, str(context)], request.log)


def build_failure(request: BuildRequest, output: str) -> BuildtoolError:
    """Return the error for a failed build, given its log."""
    if request.network == "host" and NO_ANSWER.search(output):
        network_errors = [line for line in output.splitlines() if NO_ANSWER.search(line)]
        return UnreachableError(
            f"cannot reach the system package mirror for {request.tag}",
            detail="\n".join(network_errors[:3]),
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


def _run_logged(command: Sequence[str], log: Path) -> int:
    """Run a build, with its output in `log`. A confined client can write only to a pipe."""
    env = os.environ | {"DOCKER_BUILDKIT": "1"}
    # Any builder but the engine's own sees no local image, and keeps the result to itself.
    env.pop("BUILDX_BUILDER", None)
    reader, writer = os.pipe()
    with (
        os.fdopen(reader, "rb") as output,
        os.fdopen(writer, "wb") as client_end,
        log.open("wb", buffering=0) as file,
        guarded(keep_open=[reader]) as guard,
        subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=client_end,
            stderr=client_end,
            env=env,
            # Ctrl-C must not end Podman before its step has been ended.
            start_new_session=True,
            preexec_fn=guard.watch_build,
        ) as process,
    ):
        try:
            client_end.close()
            file.writelines(output)
        except BaseException:
            watchdog.end_build(process.pid, lambda: process.poll() is None)
            guard.dismiss()
            raise
    return process.returncode
