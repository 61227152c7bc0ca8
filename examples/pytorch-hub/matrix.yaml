# The pytorch/pytorch 2.7.0 images as vendor bases. Locked and rendered, and not built.
version: 1
extends: builtin

targets:
  hub-cuda12.6:
    backend: cuda
    base: pytorch/pytorch:2.7.0-cuda12.6-cudnn9-devel@sha256:3deb633094acb02ba490e4da21bb37337327860e884c5b2290042a6db7d6b572
    python: "3.11"
    glibc: "2.35"
    interpreter: /opt/conda/bin/python
    provides: &torch27 {torch: "2.7.0", torchvision: "0.22.0", torchaudio: "2.7.0", triton: "3.3.0"}
    toolkit: "12.6"
    gpus: [a100, a10, l4, l40s, rtx4090, h100, h200]

  hub-cuda12.8:
    backend: cuda
    base: pytorch/pytorch:2.7.0-cuda12.8-cudnn9-devel@sha256:e97058f7b9b583517643477cc9a0433e54594038efd85ec4abd7836233d626f3
    python: "3.11"
    glibc: "2.35"
    interpreter: /opt/conda/bin/python
    provides: *torch27
    toolkit: "12.8"
    gpus: [a100, a10, l4, l40s, rtx4090, h100, h200, b200, rtx5090]

projects: [pytorch]
