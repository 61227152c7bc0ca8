"""Train a tiny LLaMA with benchmark.py, on the most that this image and machine can run.

That is Gemini on a GPU with the compiled kernels, ZeRO on a GPU without them, and the hybrid plugin
in float32 on a CPU.
"""

from __future__ import annotations

import argparse

import benchmark
import prebuilt
import torch


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", required=True, help="the step to train up to")
    parser.add_argument("--out", required=True, help="the folder for checkpoints")
    parser.add_argument("--resume", action="store_true", help="carry on from the checkpoint")
    options = parser.parse_args()

    arguments = ["--size=tiny", "--batch-size=8", "--learning-rate=3e-3"]
    arguments += ["--steps", options.steps, "--out", options.out]
    if torch.cuda.is_available():
        arguments.append("--plugin=gemini" if prebuilt.has_hybrid_adam() else "--zero=2")
    benchmark.main([*arguments, "--resume"] if options.resume else arguments)


if __name__ == "__main__":
    main()
