"""Write a small stand-in for a project's source: `python -m tests.projects.standins PROJECT DIR`.

A stand-in shares upstream's file names, command lines and the text that the recipe edits, and
imports the real packages. It holds none of upstream's code, so a run over one shows that the
packages and the recipe's scripts fit together, and nothing about the project itself.
"""

import argparse
from pathlib import Path

HRM_CONFIG = """\
hydra: {output_subdir: null}
data_path: data
global_batch_size: 768
epochs: 100000
eval_interval: 10000
lr: 1e-4
lr_warmup_steps: 2000
beta1: 0.9
beta2: 0.95
weight_decay: 0.1
puzzle_emb_lr: 1e-2
puzzle_emb_weight_decay: 0.1
"""

HRM_LAYERS = """\
import einops
import torch
from flash_attn import flash_attn_func


class Solver(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = torch.nn.Embedding(11, 64)
        self.head = torch.nn.Linear(64, 11)

    def forward(self, inputs, labels):
        cells = self.embed(inputs)
        if cells.is_cuda:
            heads = einops.rearrange(cells, "b s d -> b s 1 d").bfloat16()
            cells = cells + flash_attn_func(heads, heads, heads)[:, :, 0]
        logits = 4 * self.head(cells)
        return torch.nn.functional.cross_entropy(logits.flatten(0, 1), labels.flatten())
"""

HRM_PRETRAIN = """\
from pathlib import Path
from types import SimpleNamespace

import coolname
import hydra
import numpy
import torch
import tqdm
import wandb
from adam_atan2 import AdamATan2
from omegaconf import OmegaConf

from models.layers import Solver

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def batches(config, split):
    files = [Path(config.data_path, split, f"all__{name}.npy") for name in ("inputs", "labels")]
    tensors = [torch.from_numpy(numpy.load(file)).long().to(DEVICE) for file in files]
    return list(zip(*(tensor.split(config.global_batch_size) for tensor in tensors)))


def optimizers(config, model):
    return [
        torch.optim.SGD(model.embed.parameters(), lr=0, weight_decay=config.weight_decay),
        AdamATan2(model.head.parameters(), lr=0, betas=(config.beta1, config.beta2)),
    ]


def evaluate(config, state):
    with torch.no_grad():
        losses = [state.model(*batch).item() for batch in batches(config, "test")]
    return {"all": {"lm_loss": numpy.float32(numpy.mean(losses))}}


@hydra.main(config_path="config", config_name="cfg_pretrain", version_base=None)
def launch(config):
    torch.manual_seed(0)
    state = SimpleNamespace(model=Solver().to(DEVICE), step=0)
    both = optimizers(config, state.model)
    wandb.init(name=coolname.generate_slug(2))
    out = Path(config.checkpoint_path)
    out.mkdir(parents=True, exist_ok=True)
    OmegaConf.save(config, out / "all_config.yaml")
    for epoch in tqdm.trange(1, config.epochs + 1):
        for batch in batches(config, "train"):
            state.step += 1
            loss = state.model(*batch)
            loss.backward()
            for optimizer, rate in zip(both, (config.puzzle_emb_lr, config.lr)):
                optimizer.param_groups[0]["lr"] = rate * min(1, state.step / config.lr_warmup_steps)
                optimizer.step()
                optimizer.zero_grad()
            wandb.log({"train/lm_loss": numpy.float32(loss.item())}, step=state.step)
        if epoch % config.eval_interval == 0:
            wandb.log(evaluate(config, state), step=state.step)
            torch.save(state.model.state_dict(), out / f"step_{state.step}")
    wandb.finish()


if __name__ == "__main__":
    launch()
"""

HRM_EVALUATE = """\
from pathlib import Path
from types import SimpleNamespace

import torch
from omegaconf import OmegaConf

from pretrain import DEVICE, Solver, evaluate

file = Path(OmegaConf.from_cli().checkpoint)
state = SimpleNamespace(model=Solver().to(DEVICE), step=int(file.name.removeprefix("step_")))
state.model.load_state_dict(torch.load(file))
print(evaluate(OmegaConf.load(file.with_name("all_config.yaml")), state))
"""

HRM_PREPARE = """\
import huggingface_hub
from argdantic import ArgParser
from pydantic import BaseModel

cli = ArgParser()


class Options(BaseModel):
    output_dir: str
    subsample_size: int
    num_aug: int


@cli.command(singleton=True)
def prepare(options: Options):
    raise SystemExit(f"the stand-in downloads nothing; it was given {options}")


cli()
"""

ARC24_PACKAGE = """\
import GPUtil
import matplotlib
import psutil
import scipy
import skimage
import termcolor
import wandb
"""

ARC24_SCRIPT = """\
import argparse
import importlib.util
import itertools
import json
from functools import partial
from pathlib import Path

import torch
from datasets import Dataset, IterableDataset
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM, AutoTokenizer
from trl import DataCollatorForCompletionOnlyLM, SFTConfig, SFTTrainer

import arc24

parser = argparse.ArgumentParser()
for name in ("model_path", "output_dir", "device_map", "report_to"):
    parser.add_argument(f"--{name}", required=True)
for name, default in dict(
    max_steps=6000, eval_steps=50, logging_steps=10, batch_size=16, n_gpus=2, lora_r=32,
    max_seq_len=4096, random_seed=0, learning_rate=1e-4, optim="paged_adamw_8bit",
).items():
    parser.add_argument(f"--{name}", type=type(default), default=default)
for name in ("verbose", "resume_from_checkpoint"):
    parser.add_argument(f"--{name}", action=argparse.BooleanOptionalAction, default=True)
parser.add_argument("--train_datasets", nargs="+", action="append")
parser.add_argument("--val_dataset", nargs=2)
options = parser.parse_args()
tokenizer = AutoTokenizer.from_pretrained(options.model_path)


def examples(file):
    for task in json.loads(Path(file).read_text()).values():
        for pair in task["test"]:
            turns = {"user": [task["train"], pair["input"]], "assistant": pair["output"]}
            chat = [{"role": role, "content": json.dumps(text)} for role, text in turns.items()]
            yield {"text": tokenizer.apply_chat_template(chat, tokenize=False)}


def forever(rows):
    yield from itertools.cycle(rows)


torch.manual_seed(options.random_seed)
model = AutoModelForCausalLM.from_pretrained(
    options.model_path,
    torch_dtype=torch.bfloat16,
    attn_implementation="flash_attention_2" if importlib.util.find_spec("flash_attn") else None,
)
adapter = LoraConfig(
    r=options.lora_r, lora_alpha=64, use_rslora=True, use_dora=True, task_type="CAUSAL_LM",
    target_modules=[f"{name}_proj" for name in "qkvo"],
)
rows = [row for file, _ in options.train_datasets for row in examples(file)]
same = ("output_dir", "max_steps", "eval_steps", "logging_steps", "learning_rate", "optim")
saved = any(Path(options.output_dir).glob("checkpoint-*"))
SFTTrainer(
    model=get_peft_model(model, adapter),
    train_dataset=IterableDataset.from_generator(partial(forever, rows)),
    eval_dataset=Dataset.from_list(list(examples(options.val_dataset[0]))),
    data_collator=DataCollatorForCompletionOnlyLM("<|im_start|>assistant", tokenizer=tokenizer),
    args=SFTConfig(
        **{name: getattr(options, name) for name in same},
        report_to=options.report_to,
        dataset_text_field="text",
        max_seq_length=options.max_seq_len,
        per_device_train_batch_size=1,
        gradient_accumulation_steps=options.batch_size // options.n_gpus,
        eval_strategy="steps",
        save_steps=options.eval_steps,
        dispatch_batches=False,
    ),
).train(resume_from_checkpoint=options.resume_from_checkpoint and saved)
"""

SOURCES = {
    "hrm": {
        "config/cfg_pretrain.yaml": HRM_CONFIG,
        "dataset/build_sudoku_dataset.py": HRM_PREPARE,
        "evaluate.py": HRM_EVALUATE,
        "models/layers.py": HRM_LAYERS,
        "pretrain.py": HRM_PRETRAIN,
    },
    "arc24": {"arc24/__init__.py": ARC24_PACKAGE, "scripts/fine-tuning.py": ARC24_SCRIPT},
}


def write(project: str, folder: Path) -> Path:
    for name, text in SOURCES[project].items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", choices=SOURCES)
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    if options.folder.exists() and any(options.folder.iterdir()):
        parser.error(f"{options.folder} is not empty")
    print(write(options.project, options.folder))
