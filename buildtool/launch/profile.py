"""A cluster's settings: one small file, whose keys are all optional."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from buildtool.core.documents import Document, read_document
from buildtool.core.files import user_path
from buildtool.core.parsing import Model, matching, parse
from buildtool.errors import InputError
from buildtool.launch.user_inputs import Mount
from buildtool.model.fields import EnvName, OneLine

PROFILE_FILE = "cluster.yaml"
Word = Annotated[str, matching(r"[A-Za-z0-9][A-Za-z0-9_.,:@+/-]*", "a name without spaces")]
Label = Annotated[
    str, matching(r"[a-z]([a-z0-9-]{0,18}[a-z0-9])?", "up to 20 lower-case letters, digits and -")
]
Resource = Annotated[str, matching(r"[a-z0-9]([a-z0-9.-]*[a-z0-9])?", "a Kubernetes name")]
SbatchOption = Annotated[
    str, matching(r"--[a-z-]+(=[^\s\"'\\#]+)?", "an option such as --constraint=h100")
]
Bucket = Annotated[
    str,
    matching(
        r"(s3|gs|r2|oci|nebius|cw|vastdata)://[\w.-]+/?|(https|cos|hf)://[\w.-]+/[\w./-]+",
        "a whole bucket such as s3://NAME, with its folder in `results`",
    ),
]
KINDS = ("trainjob", "job")


class ProfileSpec(Model):
    version: Literal["1"] = "1"
    prefix: Label | None = None
    results: OneLine = "results"
    data: OneLine | None = None
    mounts: tuple[OneLine, ...] = ()
    env: dict[EnvName, OneLine] = Field(default_factory=dict)
    registry: OneLine | None = None
    restarts: NonNegativeInt = 3
    cpus: PositiveInt | None = None
    memory: Annotated[str, matching(r"\d+[MGT]", "an amount such as 500G")] | None = None
    # Slurm
    partition: Word | None = None
    account: Word | None = None
    qos: Word | None = None
    time: Annotated[str, matching(r"(\d+-)?\d+(:\d\d){0,2}", "a time such as 12:00:00")] | None = (
        None
    )
    sbatch: tuple[SbatchOption, ...] = ()
    container: Literal["apptainer", "pyxis"] = "apptainer"
    container_options: tuple[OneLine, ...] = ()
    # Kubernetes
    kind: Literal["trainjob", "job"] = "trainjob"
    namespace: Resource | None = None
    runtime: Resource = "torch-distributed"
    trainer: Literal["2.1", "2.2"] = "2.2"
    claim: Resource | None = None
    secret: Resource | None = None
    pull_secret: Resource | None = None
    # SkyPilot
    infra: Annotated[str, matching(r"[\w*][\w*.:@/-]*", "a place such as aws/us-east-1")] | None = (
        None
    )
    accelerators: tuple[Word, ...] = ()
    spot: bool = False
    disk: Annotated[str, matching(r"[1-9]\d*[GT]", "an amount such as 500G")] | None = None
    bucket: Bucket | None = None
    volume: Word | None = None
    keep_results: bool = True
    secrets: tuple[EnvName, ...] = ()
    registry_user: OneLine | None = None
    # Strong Compute
    isc_project_id: Word | None = None
    compute_mode: Literal["cycle", "interruptible", "burst"] | None = None
    datasets: tuple[Word, ...] = ()
    burst_shapes: tuple[Word, ...] = ()


@dataclass(frozen=True)
class Profile:
    """A cluster's settings, and the file that they came from."""

    spec: ProfileSpec
    document: Document

    def path(self, text: str) -> Path:
        """Return the absolute form of a path that is relative to the profile's folder."""
        return Path(os.path.normpath(self.document.path.absolute().parent / user_path(text)))

    @property
    def mounts(self) -> list[Mount]:
        folder = self.path(".")
        return [
            Mount.parse(text, self.document.where("mounts", index), folder)
            for index, text in enumerate(self.spec.mounts)
        ]

    @property
    def has_data(self) -> bool:
        """Tell whether `data`, or one of `mounts`, gives jobs their data folder."""
        targets = [mount.target for mount in self.mounts]
        return bool(self.spec.data) or "/workspace/data" in targets

    def check_mount_targets(self, taken: Iterable[str]) -> None:
        """Refuse a second mount at one path. A runtime would drop one, perhaps the read-only."""
        targets = set(taken)
        for index, mount in enumerate(self.mounts):
            if mount.target in targets:
                raise InputError(
                    f"{self.document.where('mounts', index)}: "
                    f"the job already mounts a folder at {mount.target}",
                    next_step="mount this one at another path, or remove one of the two",
                )
            targets.add(mount.target)

    def lacks(self, key: str, why: str) -> InputError:
        """Return the error for a key that is needed and not set."""
        return InputError(
            f"{self.document.where()}: `{key}` is not set, and {why}",
            next_step=f"add `{key}` to that file, or name another with --profile",
        )


def load_profile(given: Path | None, root: Path) -> Profile:
    """Read the `given` profile, else the one in this folder or in `root`, else the defaults."""
    usual = (Path.cwd() / PROFILE_FILE, root / PROFILE_FILE)
    path = given or next(filter(Path.is_file, usual), None)
    document = read_document(path) if path else Document(path=usual[0], data={}, lines={})
    return Profile(parse(document, ProfileSpec), document)
