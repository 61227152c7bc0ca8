description: NVIDIA NeMo, pretraining GPT, T5, mT5 and BERT on Megatron Core
requirements:
  # The last release with nemo.collections.llm. Its [llm] extra alone does not import.
  - nemo-toolkit[common]==2.7.3
  - megatron-core==0.15.3
  - nemo-run
  - leptonai<0.28
  - nvidia-modelopt==0.37.0
  - tensorstore<0.1.72
  - tiktoken
  - numpy<2
  - datasets>=3
  - pyarrow<26
  # For the scripts beside this file.
  - sentencepiece
  - tensorboard
  - zstandard
imports: [nemo.collections.llm, megatron.core, megatron.core.datasets.helpers_cpp]
smoke: {script: smoke.py, devices: [gpu], resume: exact}
exclude:
  cuda12.1: NeMo 2.7.3 needs torch 2.6 or newer
  "rocm*": NeMo requires NVIDIA's cuda-bindings, and has no ROCm release
