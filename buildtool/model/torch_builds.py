"""The schema of torch.yaml, which says which builds of torch exist."""

from collections.abc import Iterable
from typing import Annotated, Literal

from packaging.version import Version

from buildtool.core.parsing import Model, matching
from buildtool.model import fields

Architecture = Annotated[
    str, matching(r"sm_\d{2,3}|gfx[0-9a-f]{3,4}", "an architecture such as sm_90 or gfx942")
]


class TorchBuild(Model):
    """One release of torch, as it was built for one toolkit and platform."""

    torch: fields.Release
    toolkit: fields.MinorVersion
    # Empty if that is unknown.
    pythons: tuple[fields.MinorVersion, ...] = ()
    # The GPUs that it holds machine code for. Empty if that is unknown.
    architectures: tuple[Architecture, ...] = ()
    backend: Literal["cuda", "rocm"] = "cuda"
    platform: Literal["linux/amd64", "linux/arm64"] = "linux/amd64"
    # The named index that has it. None is the default index.
    index: fields.Name | None = None
    # Whether it has the new C++ ABI. None if it has that of the default index's build.
    cxx11: bool | None = None

    @property
    def version(self) -> Version:
        return Version(self.torch)

    def has_python(self, python: str) -> bool:
        return python in self.pythons or not self.pythons

    def has_code_for(self, arch: str) -> bool:
        """Say whether the build runs on an architecture. One with unknown code is not refused."""
        if not self.architectures:
            return True
        return any_runs_on(self.architectures, arch)


class TorchFile(Model):
    version: Literal["1"] = "1"
    builds: tuple[TorchBuild, ...] = ()


def any_runs_on(codes: Iterable[str], gpu: str) -> bool:
    """Say whether a binary with machine code for these architectures runs on a GPU."""
    return any(runs_on(code, gpu) for code in codes)


def runs_on(code: str, gpu: str) -> bool:
    """Say whether machine code for one architecture runs on a GPU of another.

    NVIDIA's code runs on the later GPUs of its own generation. AMD's runs on its own alone.
    """
    if not (code.startswith("sm_") and gpu.startswith("sm_")):
        return code == gpu
    code_major, code_minor = divmod(int(code.removeprefix("sm_")), 10)
    gpu_major, gpu_minor = divmod(int(gpu.removeprefix("sm_")), 10)
    return code_major == gpu_major and code_minor <= gpu_minor
