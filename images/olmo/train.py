"""Train OLMo on token files, on a CPU, one GPU, or many under torchrun.

    python train.py --data tokens.npy --size 150m --steps 2000 --out runs/first
    torchrun --nproc-per-node 8 train.py --data tokens.npy --size 1b --fsdp --steps 9000 --out run

A token file holds raw uint16 token ids with no header, whatever its name. Each step prints one JSON
line. generate.py continues a prompt with the result.
"""

from __future__ import annotations

import argparse
import json
import logging
import os
import random
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.distributed as dist
from checkpoints import allow_checkpoint_types, newest_checkpoint
from olmo import config
from olmo.data import build_train_dataloader
from olmo.model import OLMo
from olmo.optim import build_optimizer, build_scheduler
from olmo.torch_util import seed_all
from olmo.train import Trainer
from token_file import TOKENIZER, VOCABULARY
from torch.distributed.fsdp import FullyShardedDataParallel
from torch.nn.parallel import DistributedDataParallel

# Width, layers and heads.
SIZES = {
    "tiny": (64, 2, 4),
    "20m": (256, 8, 8),
    "150m": (768, 12, 12),
    "1b": (2048, 16, 16),
    "7b": (4096, 32, 32),
}


class Driver(Trainer):  # type: ignore[misc,unused-ignore]
    """OLMo's trainer, printing JSON and able to save without a GPU."""

    def train_step(self, batch: dict[str, Any], reduce_global_loss: bool = True) -> Any:
        metrics = super().train_step(batch, reduce_global_loss)
        if dist.get_rank() == 0:
            print(json.dumps({"step": self.global_step, "loss": self.cur_train_loss}), flush=True)
        return metrics

    def trainer_state_dict(self) -> Any:
        if self.device.type == "cuda":
            return super().trainer_state_dict()
        # OLMo asks for the CUDA random state whatever the device.
        original, torch.cuda.get_rng_state = torch.cuda.get_rng_state, lambda: None
        try:
            return super().trainer_state_dict()
        finally:
            torch.cuda.get_rng_state = original

    def restore_rng_state(self, rng_state: dict[str, Any]) -> None:
        random.setstate(rng_state["python"])
        np.random.set_state(rng_state["numpy"])
        torch.set_rng_state(rng_state["torch"])
        if self.device.type == "cuda" and rng_state["cuda"] is not None:
            torch.cuda.set_rng_state(rng_state["cuda"])


def positive(text: str) -> int:
    if (number := int(text)) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not above 0")
    return number


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--data", type=Path, nargs="+", required=True, help="token files")
    add("--out", type=Path, required=True, help="the folder for checkpoints")
    add("--steps", type=positive, required=True, help="the step to train up to")
    add("--resume", action="store_true", help="carry on from the newest checkpoint in --out")
    add("--size", choices=SIZES, default="150m", help="of the model (default: %(default)s)")
    add("--vocab-size", type=positive, default=VOCABULARY, help="default: OLMo's, %(default)s")
    add("--sequence-length", type=positive, default=1024, help="default: %(default)s")
    add("--batch-size", type=positive, default=32, help="over all ranks (default: %(default)s)")
    add("--micro-batch-size", type=positive, default=4, help="per pass (default: %(default)s)")
    add("--learning-rate", type=float, default=6e-4, help="the peak (default: %(default)s)")
    add("--warmup-steps", type=positive, default=100, help="default: %(default)s")
    add("--decay-steps", type=positive, help="where the cosine decay ends (default: --steps)")
    add("--save-every", type=positive, default=1000, help="in steps (default: %(default)s)")
    add("--keep", type=positive, default=2, help="checkpoints to keep (default: %(default)s)")
    add("--seed", type=int, default=0, help="default: %(default)s")
    add("--fsdp", action="store_true", help="shard the model over the GPUs instead of copying it")
    options = parser.parse_args(argv)

    for file in options.data:
        if not file.is_file():
            parser.error(f"there is no token file {file}")
    sequences = sum(file.stat().st_size // 2 // options.sequence_length for file in options.data)
    if sequences < options.batch_size:
        parser.error(f"the data holds {sequences} sequences, less than one batch")
    for file in options.data:
        # A sample is enough to catch the wrong tokenizer, which a GPU reports only as an assert.
        largest = np.fromfile(file, dtype=np.uint16, count=2**20).max(initial=0)
        if largest >= options.vocab_size:
            parser.error(f"{file} holds token {largest}, past --vocab-size {options.vocab_size}")
    if options.batch_size % int(os.environ.get("WORLD_SIZE", "1")):
        parser.error("--batch-size must be a multiple of the number of ranks")
    if options.fsdp and not torch.cuda.is_available():
        print("warning: there is no GPU, so this trains on the CPU, without FSDP", file=sys.stderr)
        options.fsdp = False
    saved = newest_checkpoint(options.out)
    if options.resume and not saved:
        parser.error(f"there is no checkpoint in {options.out} to resume from")
    if saved and not options.resume:
        parser.error(f"{options.out} holds a checkpoint: add --resume, or choose another --out")
    return options


def start_ranks() -> torch.device:
    device = torch.device("cpu")
    if torch.cuda.is_available():
        device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", "0")))
        torch.cuda.set_device(device)
    backend = "nccl" if device.type == "cuda" else "gloo"
    if "RANK" in os.environ:
        dist.init_process_group(backend)
    else:
        dist.init_process_group(backend, store=dist.HashStore(), rank=0, world_size=1)
    return device


def configure(options: argparse.Namespace, device: torch.device) -> config.TrainConfig:
    width, layers, heads = SIZES[options.size]
    bfloat16 = device.type == "cuda" and torch.cuda.get_device_capability(device)[0] >= 8
    precision = "amp_bf16" if bfloat16 else "fp32"
    return config.TrainConfig(
        run_name=options.out.name,
        seed=options.seed,
        model=config.ModelConfig(
            d_model=width,
            n_layers=layers,
            n_heads=heads,
            mlp_ratio=8,
            rope=True,
            include_bias=False,
            layer_norm_with_affine=False,
            attention_dropout=0.0,
            residual_dropout=0.0,
            embedding_dropout=0.0,
            max_sequence_length=options.sequence_length,
            vocab_size=options.vocab_size,
            embedding_size=-(-options.vocab_size // 128) * 128,
            eos_token_id=options.vocab_size - 1,
            pad_token_id=1,
            init_device=str(device),
            precision=precision,
        ),
        optimizer=config.OptimizerConfig(
            name=config.OptimizerType.adamw,
            learning_rate=options.learning_rate,
            weight_decay=0.1,
            eps=1e-8,
        ),
        scheduler=config.SchedulerConfig(t_warmup=options.warmup_steps, t_max=options.decay_steps),
        data=config.DataConfig(paths=[str(file) for file in options.data], drop_last=True),
        tokenizer=config.TokenizerConfig(identifier=TOKENIZER),
        save_folder=str(options.out),
        save_overwrite=True,
        save_interval=None,
        save_num_checkpoints_to_keep=0,
        save_interval_unsharded=options.save_every,
        save_num_unsharded_checkpoints_to_keep=options.keep,
        max_duration=options.steps,
        # Otherwise OLMo runs ten steps past max_duration.
        stop_at=options.steps,
        global_train_batch_size=options.batch_size,
        device_train_batch_size=options.batch_size // dist.get_world_size(),
        device_train_microbatch_size=options.micro_batch_size,
        max_grad_norm=1.0,
        precision=precision,
        distributed_strategy=config.DistributedStrategy("fsdp" if options.fsdp else "ddp"),
        ddp=config.DDPConfig(),
        fsdp=config.FSDPConfig(precision=config.FSDPPrecision.mixed),
    )


def distribute(model: OLMo, settings: config.TrainConfig, device: torch.device) -> Any:
    if settings.distributed_strategy == config.DistributedStrategy.ddp:
        return DistributedDataParallel(model)
    return FullyShardedDataParallel(
        model,
        auto_wrap_policy=model.get_fsdp_wrap_policy(config.FSDPWrapStrategy.by_block),
        mixed_precision=settings.fsdp_precision,
        use_orig_params=True,
        device_id=device,
    )


def main(argv: Sequence[str] | None = None) -> None:
    options = parse(argv)
    logging.basicConfig(format="%(levelname)s %(name)s: %(message)s")
    # OLMo makes an S3 client even for local files, which would ask the cloud for credentials.
    os.environ.setdefault("AWS_EC2_METADATA_DISABLED", "true")
    device = start_ranks()
    settings = configure(options, device)
    seed_all(options.seed)
    loader = build_train_dataloader(settings)
    model = OLMo(settings.model)
    distributed = distribute(model, settings, device)
    with Driver(
        cfg=settings,
        model=model,
        dist_model=distributed,
        optim=build_optimizer(settings, distributed),
        scheduler=build_scheduler(settings),
        train_loader=loader,
        device=device,
        evaluators=[],
    ) as trainer:
        if options.resume:
            allow_checkpoint_types()
            trainer.restore_unsharded_checkpoint(newest_checkpoint(options.out))
        if trainer.global_step < options.steps:
            trainer.fit()
        else:
            logging.warning("nothing to do: the checkpoint is at step %d", trainer.global_step)
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
