"""Pretrain GPT, T5, mT5 or BERT with NeMo, on data from prepare.py.

    torchrun --nproc-per-node 8 pretrain.py --model gpt --size 126m --steps 60000

Each step prints one JSON line. Logs, TensorBoard events and checkpoints go under --out.
"""

from __future__ import annotations

import argparse
import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import runs
from vocabulary import vocabulary_digest

WORKSPACE = os.environ.get("BUILDTOOL_WORKSPACE", "/workspace")
# One document in a hundred is held out for validation.
FEWEST_DOCUMENTS = 100


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--model", choices=runs.SHAPES, default="gpt")
    add(
        "--size",
        default="tiny",
        help="; ".join(f"{m}: {', '.join(s)}" for m, s in runs.SHAPES.items()),
    )
    add("--data", nargs="+", metavar="PREFIX", help="default: /workspace/data/MODEL")
    add("--out", type=Path, help="default: /workspace/out/MODEL-SIZE")
    add("--steps", type=positive, default=1000, help="sets the schedule and the order of the data")
    add("--stop-at", type=positive, help="save and stop at this step, short of --steps")
    add("--resume", action="store_true", help="carry on from the newest complete checkpoint")
    add("--tensor-parallel", type=positive, default=1)
    add("--pipeline-parallel", type=positive, default=1)
    add("--global-batch", type=positive, help="sequences per step; default: the size's")
    add("--micro-batch", type=positive, default=4, help="sequences per GPU at one time")
    add("--sequence-length", type=positive, help="default: the size's")
    add("--learning-rate", type=float, help="the peak; default: the size's")
    add("--warmup-steps", type=int, help="default: 1%% of --steps")
    add("--dropout", type=float, default=0.1)
    add("--precision", choices=("bf16", "fp32"), default="bf16")
    add("--recompute", action="store_true", help="recompute each layer's activations")
    add("--save-every", type=positive, default=500)
    add("--keep", type=positive, default=2, help="how many checkpoints to keep")
    add("--validate-every", type=positive, default=500)
    add("--validation-batches", type=positive, default=8)
    add("--workers", type=int, default=2, help="data loader processes per GPU")
    add("--seed", type=positive, default=1234)
    options = parser.parse_args(arguments)

    sizes = runs.SHAPES[options.model]
    options.size = options.size.lower()
    if options.size not in sizes:
        parser.error(f"{options.model} has the sizes {', '.join(sizes)}, not {options.size}")
    for name in ("global_batch", "sequence_length", "learning_rate"):
        if getattr(options, name) is None:
            setattr(options, name, getattr(sizes[options.size], name))
    if options.warmup_steps is None:
        options.warmup_steps = options.steps // 100
    options.stop_at = options.stop_at or options.steps
    if options.stop_at > options.steps:
        parser.error(f"--stop-at {options.stop_at} lies past --steps {options.steps}")
    options.data = options.data or [f"{WORKSPACE}/data/{options.model}"]
    options.out = (
        options.out or Path(f"{WORKSPACE}/out/{options.model}-{options.size}")
    ).absolute()
    return options


def check_layout(options: argparse.Namespace, ranks: int) -> None:
    shape = runs.SHAPES[options.model][options.size]
    tensor, pipeline = options.tensor_parallel, options.pipeline_parallel
    if pipeline > 1 and options.model != "gpt":
        raise SystemExit("error: only gpt takes --pipeline-parallel")
    if shape.heads % tensor:
        raise SystemExit(f"error: --tensor-parallel {tensor} must divide {shape.heads} heads")
    if shape.layers % pipeline:
        raise SystemExit(f"error: --pipeline-parallel {pipeline} must divide {shape.layers} layers")
    if ranks % (tensor * pipeline):
        raise SystemExit(
            f"error: one copy of the model takes {tensor * pipeline} ranks, and there are {ranks}\n"
            f"  next: give torchrun a multiple of {tensor * pipeline} processes"
        )
    copies = ranks // (tensor * pipeline)
    if options.global_batch % (options.micro_batch * copies):
        raise SystemExit(
            f"error: --global-batch {options.global_batch} must be a multiple of "
            f"--micro-batch {options.micro_batch} times {copies} data-parallel ranks"
        )


def describe_data(prefix: str, model: str) -> dict[str, Any]:
    for suffix in (".json", ".bin", ".idx"):
        if not Path(prefix + suffix).is_file():
            raise SystemExit(
                f"error: {prefix}{suffix} does not exist\n"
                f"  next: prepare.py --model {model} --out {prefix} --vocabulary FILE SHARDS"
            )
    data = dict(json.loads(Path(f"{prefix}.json").read_text(encoding="utf-8")))
    if data["model"] != model:
        raise SystemExit(f"error: {prefix} was prepared for {data['model']}, not {model}")
    if data["documents"] < FEWEST_DOCUMENTS:
        raise SystemExit(
            f"error: {prefix} has {data['documents']} documents, and needs {FEWEST_DOCUMENTS} "
            "to hold one out for validation"
        )
    vocabulary = Path(prefix).parent.resolve() / data["vocabulary"]
    if vocabulary_digest(vocabulary) != data["vocabulary_sha256"]:
        raise SystemExit(f"error: {vocabulary} has changed since {prefix} was prepared")
    return {**data, "vocabulary": os.path.normpath(vocabulary)}


def main(arguments: Sequence[str] | None = None) -> None:
    options = parse(arguments)
    data = [describe_data(prefix, options.model) for prefix in options.data]
    if len({one["vocabulary_sha256"] for one in data}) > 1:
        raise SystemExit(
            "error: the prefixes under --data were prepared with different vocabularies"
        )
    options.vocabulary = data[0]["vocabulary"]
    options.vocabulary_sha256 = data[0]["vocabulary_sha256"]
    options.tokens = [one["tokens"] for one in data]
    checkpoint = runs.starting_point(options.out, vars(options), options.resume)
    check_layout(options, int(os.environ.get("WORLD_SIZE", "1")))
    if checkpoint:
        saved = runs.read_record(checkpoint)
        if saved["step"] >= options.stop_at:
            print(f"{checkpoint} has already reached step {options.stop_at}", file=sys.stderr)
            return
        if any(saved[name] != getattr(options, name) for name in ("steps", "seed", "tokens")):
            print(
                "warning: --steps, --seed or the data changed, so samples are shuffled anew",
                file=sys.stderr,
            )

    # Last, because importing NeMo takes half a minute.
    from training import train

    train(options, checkpoint)


if __name__ == "__main__":
    main()
