"""Run the checkout's scripts/train.py, with the same arguments, so that its checkpoints load.

It reloads a checkpoint before the first step, which fails as it stands on torch 2.6 or later.
"""

from __future__ import annotations

import runpy
from pathlib import Path

from checkpoints import allow_checkpoint_types

SCRIPT = Path("scripts", "train.py")


def main() -> None:
    if not SCRIPT.is_file():
        raise SystemExit(
            f"error: there is no {SCRIPT} in {Path.cwd()}\n"
            "  next: build the image --with upstream, and run this in /opt/project/src"
        )
    allow_checkpoint_types()
    runpy.run_path(str(SCRIPT.resolve()), run_name="__main__")


if __name__ == "__main__":
    main()
