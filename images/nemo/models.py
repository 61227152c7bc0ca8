"""NeMo's models, made to run on Megatron's own layers, which need no Transformer Engine."""

from __future__ import annotations

import argparse
from dataclasses import dataclass
from typing import Any

import torch
from lightning.pytorch import LightningModule
from megatron.core.models.bert.bert_layer_specs import bert_layer_local_spec
from megatron.core.models.bert.bert_model import BertModel
from megatron.core.models.T5 import t5_spec
from megatron.core.transformer.transformer_block import TransformerBlockSubmodules
from nemo.collections import llm
from nemo.lightning import get_vocab_size
from runs import SHAPES


def t5_layers(encoder_config: Any, decoder_config: Any) -> list[Any]:
    """Megatron's own local blocks end in Transformer Engine's norm."""
    return [
        TransformerBlockSubmodules([layer] * config.num_layers, layer_norm=t5_spec.LNImpl)
        for layer, config in (
            (t5_spec.encoder_model_with_local_spec(), encoder_config),
            (t5_spec.decoder_model_with_local_spec(), decoder_config),
        )
    ]


def t5_batch(batches: Any) -> dict[str, Any]:
    """Local attention wants whole masks, true where a key is hidden, and adds no causal one."""
    batch = next(batches)
    batch = batch[0] if isinstance(batch, tuple) else batch
    batch = {name: value.cuda(non_blocking=True) for name, value in batch.items()}
    encoder, decoder = (batch[name][:, None, None, :] == 0 for name in ("enc_mask", "dec_mask"))
    length = decoder.shape[-1]
    future = torch.ones(length, length, dtype=torch.bool, device=decoder.device).triu(1)
    return {**batch, "enc_mask": encoder, "dec_mask": decoder | future, "enc_dec_mask": encoder}


def bert_forward(model: Any, batch: dict[str, Any]) -> dict[str, Any]:
    loss, order = model(batch["text"], batch["padding_mask"], batch["types"], batch["labels"])
    return {"lm_loss": loss, "binary_logits": order, "loss_mask": batch["loss_mask"]}


@dataclass
class BertConfig(llm.BertConfig):  # type: ignore[misc,unused-ignore]
    def configure_model(self, tokenizer: Any, vp_stage: int | None = None) -> Any:
        return BertModel(
            config=self,
            num_tokentypes=2,
            transformer_layer_spec=bert_layer_local_spec,
            vocab_size=get_vocab_size(
                self, tokenizer.vocab_size, self.make_vocab_size_divisible_by
            ),
            max_sequence_length=self.seq_length,
            share_embeddings_and_output_weights=True,
        )


class Bert(llm.BertModel):  # type: ignore[misc,unused-ignore]
    """NeMo's BERT, less the constructor that insists on Transformer Engine."""

    def __init__(self, config: Any, optim: Any, tokenizer: Any) -> None:
        LightningModule.__init__(self)
        self.config, self.optim, self.tokenizer = config, optim, tokenizer
        self.model_transform = None
        self._training_loss_reduction = self._validation_loss_reduction = None
        optim.connect(self)


def decoder_length(encoder_length: int) -> int:
    """Room for the 15% of tokens that are masked, even if each has a sentinel of its own."""
    return (int(0.3 * encoder_length) + 2) // 16 * 16 + 16


def build_model(options: argparse.Namespace, optimizer: Any, vocabulary: Any) -> Any:
    shape = SHAPES[options.model][options.size]
    # These go through torch.compile, which takes longer than a tiny model's whole run.
    fuse = options.size != "tiny"
    settings: dict[str, Any] = {
        "num_layers": shape.layers,
        "hidden_size": shape.width,
        "ffn_hidden_size": 4 * shape.width,
        "num_attention_heads": shape.heads,
        "seq_length": options.sequence_length,
        "hidden_dropout": options.dropout,
        "attention_dropout": options.dropout,
        "attention_softmax_in_fp32": True,
        "bias_activation_fusion": fuse,
        "bias_dropout_fusion": fuse,
        "cross_entropy_loss_fusion": fuse,
        # These need Apex or Transformer Engine.
        "apply_rope_fusion": False,
        "masked_softmax_fusion": False,
        "persist_layer_norm": False,
    }
    if options.recompute:
        settings.update(
            recompute_granularity="full", recompute_method="uniform", recompute_num_layers=1
        )
    if options.model == "gpt":
        return llm.GPTModel(llm.GPTConfig(**settings), optim=optimizer, tokenizer=vocabulary)
    if options.model == "bert":
        config = BertConfig(forward_step_fn=bert_forward, **settings)
        return Bert(config, optim=optimizer, tokenizer=vocabulary)
    config = llm.T5Config(
        encoder_num_layers=shape.layers,
        seq_length_dec=decoder_length(options.sequence_length),
        max_position_embeddings=max(options.sequence_length, 16),
        transformer_layer_spec=t5_layers,
        data_step_fn=t5_batch,
        **settings,
    )
    return llm.T5Model(config, optim=optimizer, tokenizer=vocabulary)
