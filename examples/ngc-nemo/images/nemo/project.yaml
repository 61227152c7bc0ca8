description: NGC's own NeMo, Megatron Core and Transformer Engine, with the probe
# The image has all of these, so nothing is required. Add your own source and a smoke script.
imports: [nemo.collections.llm, megatron.core, transformer_engine.pytorch]
