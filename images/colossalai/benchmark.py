"""Train a LLaMA with ColossalAI on made-up tokens, and print tokens per second and memory.

    torchrun --nproc-per-node 8 benchmark.py --size 7b --plugin gemini --grad-checkpoint
    torchrun --nproc-per-node 8 benchmark.py --size 7b --tp 2 --pp 2 --zero 1 --batch-size 8

Each step prints one JSON line, and the last line sums up the run.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence

from options import parse


def main(argv: Sequence[str] | None = None) -> None:
    options = parse(argv)
    if options.start >= options.steps:
        print(f"nothing to do: the checkpoint is at step {options.start}", file=sys.stderr)
        return
    # Imported late, so that a bad argument or a missing part is reported at once.
    from training import run

    run(options)


if __name__ == "__main__":
    main()
