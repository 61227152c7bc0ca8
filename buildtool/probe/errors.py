"""The ways the probe or one of its checks stops, and the known causes of a failure."""

from __future__ import annotations

import re

__all__ = ["BadInput", "Failure", "NotRun", "kind_of"]


class BadInput(Exception):
    """The options or the manifest are wrong."""


class Failure(Exception):
    """A check found a fault."""

    def __init__(self, detail: str, kind: str | None = None) -> None:
        super().__init__(detail)
        self.kind = kind


class NotRun(Exception):
    """A check reached no verdict. It is `waived` if there was nothing to judge."""

    def __init__(self, detail: str, *, waived: bool = False) -> None:
        super().__init__(detail)
        self.waived = waived


_SIGNATURES = {
    "gpu-arch-missing": r"no kernel image is available|invalid device function|NoBinaryForGpu",
    "flash-attn-gpu-too-old": r"FlashAttention only supports Ampere",
    "triton-arch-unsupported": r"not defined for option 'gpu-name'|too old to be supported by",
    "triton-toolchain-missing": (
        r"Failed to find C compiler|No working C\+\+ compiler|Python\.h: No such file"
        r"|cannot find -lcuda|libcuda\.so cannot found"
    ),
    "torch-abi-mismatch": r"undefined symbol: _ZN?K?(2at|3c10|5torch)",
    "cuda-runtime-mismatch": r"libcudart\.so\.\d+: cannot open",
    "glibc-too-old": r"version `GLIBC(XX)?_[\d.]+' not found",
    "numpy-abi": r"compiled using NumPy 1\.x|numpy\.dtype size changed|_ARRAY_API not found",
    "weights-only-load": r"Weights only load failed",
    "torch-api-mismatch": r"module 'torch[\w.]*' has no attribute|No module named 'torch\.",
    "driver-too-old": r"driver on your system is too old|driver version is insufficient",
    "cuda-compat-mismatch": r"Error 80[34]\b",
    "nvml-lost-gpu": r"Failed to initialize NVML: Unknown Error",
    "gpu-not-visible": r"Found no NVIDIA driver",
    "shm-too-small": r"(insufficient|out of) shared memory|unable to \w+ .*</torch_",
    "disk-full": r"No space left on device",
}


def kind_of(text: str) -> str | None:
    """Name the kind of failure that an error message shows, if it is a known one."""
    return next((kind for kind, pattern in _SIGNATURES.items() if re.search(pattern, text)), None)
