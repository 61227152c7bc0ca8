"""What a user can choose about a build."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from buildtool.build.system_policy import BaseMode
from buildtool.clients.registry.address import Address
from buildtool.formats.oci.formats import Compression
from buildtool.model.probe_options import ProbeOptions

BuilderName = Literal["dockerfile", "direct"]


@dataclass(frozen=True, kw_only=True)
class BuildOptions:
    locked: bool = False
    base: BaseMode = "auto"
    refresh_system: bool = False
    # None builds without validating.
    probing: ProbeOptions | None = None
    # None is the Dockerfile builder where an engine answers.
    builder: BuilderName | None = None
    needs_engine: bool = False
    push: Address | None = None
    cache_from: Address | None = None
    archive: Path | None = None
    bytecode: bool = True
    jobs: int | None = None
    # The user means anyone to be able to pull what is pushed.
    public: bool = False
    compression: Compression = "gzip"
