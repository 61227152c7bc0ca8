"""Continue a prompt with an unsharded OLMo checkpoint.

python generate.py --checkpoint runs/first "Language modeling is"
"""

from __future__ import annotations

import argparse
from pathlib import Path

from checkpoints import newest_checkpoint


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("prompt")
    add("--checkpoint", type=Path, required=True, help="a checkpoint, or a run for its newest")
    add("--tokens", type=int, default=64, help="the most to add (default: %(default)s)")
    add("--temperature", type=float, default=0.0, help="default: 0, the likeliest token each time")
    add("--seed", type=int, default=0, help="default: %(default)s")
    options = parser.parse_args()
    if not options.prompt:
        parser.error("the prompt is empty")
    if options.tokens < 1:
        parser.error("--tokens must be above 0")
    if not options.temperature >= 0:
        parser.error("--temperature must be 0 or more")
    options.checkpoint = newest_checkpoint(options.checkpoint) or options.checkpoint
    if not (options.checkpoint / "model.pt").is_file():
        parser.error(f"there is no unsharded checkpoint in {options.checkpoint}")
    return options


def main() -> None:
    options = parse()
    # These take seconds to import, so a mistyped argument is reported first.
    import torch
    from olmo.beam_search import MultinomialSampler
    from olmo.model import OLMo
    from olmo.tokenizer import Tokenizer

    device = "cuda" if torch.cuda.is_available() else "cpu"
    tokenizer = Tokenizer.from_checkpoint(options.checkpoint)
    model = OLMo.from_checkpoint(options.checkpoint, device=device)
    prompt = tokenizer.encode(options.prompt, add_special_tokens=False)
    room = model.config.max_sequence_length - len(prompt)
    if room < 1:
        raise SystemExit(
            f"error: the prompt's {len(prompt)} tokens leave no room in the model's context "
            f"of {model.config.max_sequence_length}"
        )
    torch.manual_seed(options.seed)
    result = model.generate(
        torch.tensor([prompt], device=device),
        max_steps=min(options.tokens, room),
        sampler=MultinomialSampler(options.temperature) if options.temperature else None,
    )
    print(tokenizer.decode(prompt + result.token_ids[0, 0].tolist()))


if __name__ == "__main__":
    main()
