"""Build a cell over a stand-in source: `python -m tests.projects.over_standins CELL DIR`.

This shows that the cell's locked packages, compiled kernels, edits and scripts fit together where
its source and flash-attn's wheels are out of reach. It raises no level of the cell itself.
"""

import os
import shutil
import sys
from pathlib import Path

import yaml

from buildtool.config.workspace import load_workspace
from buildtool.files import sha256_file
from buildtool.resources import builtin_root
from tests.projects import standins
from tests.support.packages import make_wheel
from tests.support.site import write_files

FLASH_ATTN = "def flash_attn_func(*_, **__):\n    raise NotImplementedError('a stand-in')\n"


def main(name, folder, *arguments):
    folder = Path(folder).absolute()
    cell = next(cell for cell in load_workspace(builtin_root()).cells if cell.id == name)
    source, house = folder / "source", folder / "wheels"
    standins.write(cell.project, source)
    wheel = make_wheel(house, "flash-attn", "0+standin", files={"flash_attn.py": FLASH_ATTN})
    spec = cell.target.spec
    fits = {
        "torch": spec.torch.rpartition(".")[0],
        "cuda": spec.toolkit.partition(".")[0],
        "python": spec.python,
        "cxx11": True,
    }
    prebuilt = {"url": f"http://localhost/{wheel.name}", "sha256": sha256_file(wheel), "fits": fits}
    kernel = {"requires": ["torch", "einops"], "prebuilt": [prebuilt]}
    files = {
        "matrix.yaml": {"extends": "builtin", "projects": [cell.project]},
        "catalog/kernels.yaml": {"kernels": {"flash-attn": kernel}},
        "catalog/binaries.yaml": {"extensions": {"flash-attn": {"module": "-", "backends": []}}},
    }
    write_files(folder, {path: yaml.safe_dump(content) for path, content in files.items()})
    # With no lock here, `build` writes one that keeps the shipped pins.
    shutil.rmtree(folder / "images", ignore_errors=True)
    options = ["--matrix", folder, "--wheelhouse", house, "--source", f"{cell.project}={source}"]
    os.execv(
        sys.executable, [sys.executable, "-m", "buildtool", "build", name, *options, *arguments]
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
