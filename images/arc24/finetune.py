"""Run arc24's scripts/fine-tuning.py, one process per GPU, resuming from the last whole checkpoint.

    accelerate launch --mixed_precision bf16 finetune.py --model_path MODEL --output_dir DIR

Every argument is passed on. Each logged step also prints one JSON line.
"""

from __future__ import annotations

import argparse
import json
import os
import runpy
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

WORKSPACE = os.environ.get("BUILDTOOL_WORKSPACE", "/workspace")
SCRIPT = Path("scripts", "fine-tuning.py")
PROMPT = "output-from-examples-v1"


def newest_checkpoint(out: str | Path) -> str | None:
    """The trainer writes trainer_state.json last, so a kill while saving leaves it out or cut."""
    steps = {}
    for state in Path(out).glob("checkpoint-*/trainer_state.json"):
        try:
            steps[json.loads(state.read_bytes())["global_step"]] = str(state.parent)
        except ValueError:
            continue
    return steps[max(steps)] if steps else None


def script_arguments(given: Sequence[str]) -> list[str]:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--output_dir", required=True)
    parser.add_argument("--train_datasets", nargs=2, action="append", metavar=("FILE", "PROMPT"))
    parser.add_argument("--val_dataset", nargs=2, metavar=("FILE", "PROMPT"))
    options, _ = parser.parse_known_args(given)

    # The script divides the batch by --n_gpus, whatever the number of processes really is.
    ranks = os.environ.get("WORLD_SIZE", "1")
    defaults = [f"--n_gpus={ranks}", "--device_map=None", "--report_to=tensorboard"]
    # The script adds up repeated --train_datasets, so a default could not be overridden later.
    if not options.train_datasets:
        options.train_datasets = [[f"{WORKSPACE}/data/train.json", PROMPT]]
        defaults += ["--train_datasets", *options.train_datasets[0]]
    if not options.val_dataset:
        options.val_dataset = [f"{WORKSPACE}/data/val.json", PROMPT]
        defaults += ["--val_dataset", *options.val_dataset]
    for file, _ in (*options.train_datasets, options.val_dataset):
        if not Path(file).is_file():
            parser.error(f"there is no task file {file}: see --train_datasets and --val_dataset")
    # The script resumes if any checkpoint folder exists, even a broken one.
    if newest_checkpoint(options.output_dir) is None:
        defaults.append("--no-resume_from_checkpoint")
    return [*defaults, *given]


def prepare_libraries() -> None:
    import numpy as np
    import torch

    if not torch.cuda.is_available():
        # The script uses flash-attn whenever it imports, and it has no CPU kernels.
        sys.modules["flash_attn"] = None  # type: ignore[assignment]
    # Checkpoints hold numpy's random state, which torch's weights-only loader refuses by default.
    array = np.zeros(0, dtype=np.uint32)
    rebuild = array.__reduce__()[0]
    torch.serialization.add_safe_globals([np.ndarray, np.dtype, type(array.dtype), rebuild])

    from transformers import TrainerCallback, trainer

    class PrintLoss(TrainerCallback):  # type: ignore[misc,unused-ignore]
        def on_log(self, args: Any, state: Any, control: Any, logs: Any, **_: Any) -> None:
            if state.is_world_process_zero and "loss" in logs:
                line = json.dumps({"step": state.global_step, "loss": logs["loss"]})
                # The newline ends the progress bar's line.
                print(f"\n{line}", flush=True)

    trainer.DEFAULT_CALLBACKS.append(PrintLoss)
    trainer.get_last_checkpoint = newest_checkpoint


def main() -> None:
    script = SCRIPT.resolve()
    arguments = script_arguments(sys.argv[1:])
    if not script.is_file():
        raise SystemExit(f"error: there is no {script}: run this in /opt/project/src")
    prepare_libraries()
    sys.path.insert(0, str(script.parent))
    sys.argv = [str(script), *arguments]
    runpy.run_path(str(script), run_name="__main__")


if __name__ == "__main__":
    main()
