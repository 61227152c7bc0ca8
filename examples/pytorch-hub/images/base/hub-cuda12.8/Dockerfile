# Written by `buildtool render`; `buildtool render --out DIR` stages its build context.
ARG BASE=pytorch/pytorch:2.7.0-cuda12.8-cudnn9-devel@sha256:e97058f7b9b583517643477cc9a0433e54594038efd85ec4abd7836233d626f3

FROM ${BASE}
USER root
RUN --mount=type=bind,source=setup/adopt-vendor.py,target=/mnt/adopt-vendor.py \
    /opt/conda/bin/python /mnt/adopt-vendor.py 3.11 \
        torch==2.7.0 \
        torchvision==0.22.0 \
        torchaudio==2.7.0 \
        triton==3.3.0
LABEL \
    org.opencontainers.image.title="base:hub-cuda12.8" \
    buildtool.target="hub-cuda12.8" \
    buildtool.backend="cuda" \
    buildtool.toolkit="12.8" \
    buildtool.python="3.11" \
    buildtool.torch="2.7.0"
