"""Record how much GPU memory a Python process allocated, as it exits.

The probe copies this file, as `sitecustomize.py`, onto the path of a smoke run. So it learns
whether the run used the GPU without asking anything of the script or of its launcher.
"""

import atexit
import importlib.machinery
import importlib.util
import os
import sys
from pathlib import Path
from typing import NoReturn

_FOLDER = Path(__file__).parent
_exit = os._exit


def _record() -> None:
    cuda = getattr(sys.modules.get("torch"), "cuda", None)
    if cuda is not None and cuda.is_initialized():
        peak = max(cuda.max_memory_allocated(index) for index in range(cuda.device_count()))
        (_FOLDER / f"{os.getpid()}.bytes").write_text(str(peak))


def _record_and_exit(status: int) -> NoReturn:
    try:
        _record()
    finally:
        _exit(status)


def _run_the_sitecustomize_that_this_hides() -> None:
    path = [entry for entry in sys.path if Path(entry) != _FOLDER]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", path)
    if spec and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


if __name__ == "sitecustomize":
    atexit.register(_record)
    # Forked workers leave through os._exit, which skips atexit.
    os._exit = _record_and_exit
    _run_the_sitecustomize_that_this_hides()
