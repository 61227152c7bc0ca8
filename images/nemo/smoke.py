"""Train a tiny model with prepare.py and pretrain.py, on text and a vocabulary made here."""

from __future__ import annotations

import argparse
import json
import os
import random
import tempfile
from pathlib import Path

import prepare
import pretrain
from runs import SHAPES

SENTENCES = [
    "the quick brown fox jumps over a lazy dog.",
    "pack my box with five dozen jugs of water.",
    "seven small boats sail past the old harbour wall.",
    "every winter brings snow to these high hills.",
]
OTHER_LANGUAGES = [
    "zwölf Boxkämpfer jagen Viktor über den Deich.",
    "зимой лежит глубокий снег.",
    "小さな船が古い港を通り過ぎる。",
]


def write_shard(file: Path, sentences: list[str]) -> None:
    import zstandard

    choose = random.Random(0).choices
    lines = [json.dumps({"text": " ".join(choose(sentences, k=12))}) for _ in range(400)]
    file.write_bytes(zstandard.compress("\n".join(lines).encode()))


def write_vocabulary(folder: Path, model: str, sentences: list[str]) -> Path:
    """The kind that each model usually has. Every process must get the same one."""
    if model == "mt5":
        import sentencepiece

        file = folder / "pieces.model"
        with file.open("wb") as stream:
            sentencepiece.SentencePieceTrainer.train(
                sentence_iterator=iter(sentences),
                model_writer=stream,
                model_type="bpe",
                vocab_size=256,
                character_coverage=1.0,
                num_threads=1,
                minloglevel=2,
            )
    elif model == "gpt":
        from tokenizers.pre_tokenizers import ByteLevel

        file = folder / "vocab.json"
        file.write_text(json.dumps({c: i for i, c in enumerate(sorted(ByteLevel.alphabet()))}))
        (folder / "merges.txt").write_text("#version: 0.2\n")
    else:
        file = folder / "vocab.txt"
        words = sorted({word for text in sentences for word in text.rstrip(".").split()})
        file.write_text("\n".join(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", ".", *words]))
    return file


def make_data(folder: Path, model: str) -> str:
    sentences = SENTENCES + OTHER_LANGUAGES if model == "mt5" else SENTENCES
    write_shard(folder / "00.jsonl.zst", sentences)
    vocabulary = write_vocabulary(folder, model, sentences)
    prefix = str(folder / model)
    prepare.main(
        [
            f"--model={model}",
            f"--vocabulary={vocabulary}",
            f"--out={prefix}",
            "--workers=1",
            str(folder),
        ]
    )
    return prefix


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, required=True, help="the step to train up to")
    parser.add_argument("--out", required=True, help="the folder for checkpoints")
    parser.add_argument("--resume", action="store_true", help="carry on from the checkpoint")
    # The probe passes no options of ours, but does pass on the environment.
    parser.add_argument("--model", choices=SHAPES, default=os.environ.get("SMOKE_MODEL", "gpt"))
    options = parser.parse_args()

    # cuBLAS repeats its results only with a fixed workspace.
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    # Outside --out, where the data would pass for a checkpoint.
    with tempfile.TemporaryDirectory() as folder:
        settings = {
            "--model": options.model,
            "--data": make_data(Path(folder), options.model),
            "--out": options.out,
            # Fixed, so that a run that stops half way sees the same data and schedule.
            "--steps": max(200, options.steps),
            "--stop-at": options.steps,
            "--warmup-steps": 4,
            "--micro-batch": 16,
            # NeMo's checkpoints hold no random state.
            "--dropout": 0,
            "--validate-every": 10,
            "--validation-batches": 2,
            "--workers": 0,
        }
        arguments = [f"{name}={value}" for name, value in settings.items()]
        pretrain.main([*arguments, "--resume"] if options.resume else arguments)


if __name__ == "__main__":
    main()
