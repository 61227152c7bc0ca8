"""Run a script with ColossalAI's compiled kernels, in an image that has no nvcc.

    torchrun --nproc-per-node 8 prebuilt.py train.py [ARGUMENT...]

ColossalAI asks for nvcc before it loads a kernel, even one that is already compiled. A script of
your own can call `prebuilt.enable()` instead of being run through this one.
"""

from __future__ import annotations

import importlib.util
import runpy
import shutil
import sys
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

NEXT_STEP = "next: build the image with `--with extensions`, on a CUDA target"


def is_compiled(kernel: str) -> bool:
    """Look for a kernel without importing ColossalAI, which takes many seconds."""
    package = importlib.util.find_spec("colossalai")
    if package is None or not package.submodule_search_locations:
        return False
    folders = [str(Path(folder, "_C")) for folder in package.submodule_search_locations]
    return PathFinder.find_spec(kernel, folders) is not None


def has_hybrid_adam() -> bool:
    return is_compiled("cpu_adam_x86") and is_compiled("fused_optim_cuda")


def enable() -> None:
    """Make ColossalAI ask for nvcc only when it has something to compile."""
    from colossalai.kernel.extensions.cuda_extension import _CudaExtension

    check_compiler = _CudaExtension.assert_compatible

    def assert_compatible(extension: Any) -> None:
        if is_compiled(extension.name):
            # The loader would swallow a broken library's ImportError and try to compile it again.
            extension.import_op()
        elif shutil.which("nvcc"):
            check_compiler(extension)
        else:
            raise SystemExit(
                f"error: ColossalAI's kernel {extension.name} is not compiled, and there is no nvcc"
                f"\n  {NEXT_STEP}"
            )

    _CudaExtension.assert_compatible = assert_compatible


def main() -> None:
    if len(sys.argv) < 2 or sys.argv[1] in ("-h", "--help"):
        raise SystemExit(__doc__)
    script = Path(sys.argv[1])
    if not script.is_file():
        raise SystemExit(f"error: there is no script {script} (looked from {Path.cwd()})")
    if not has_hybrid_adam() and not shutil.which("nvcc"):
        raise SystemExit(f"error: this image lacks ColossalAI's compiled kernels\n  {NEXT_STEP}")
    enable()
    # As `python SCRIPT` would have them.
    del sys.argv[0]
    sys.path.insert(0, str(script.resolve().parent))
    runpy.run_path(str(script), run_name="__main__")


if __name__ == "__main__":
    main()
