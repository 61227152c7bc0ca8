# Written by `buildtool render`; `buildtool render --out DIR` stages its build context.
ARG BASE=rocm/pytorch:rocm7.2.4_ubuntu24.04_py3.12_pytorch_release_2.8.0@sha256:d909ec7b7251b2882340d66c0001e77f5e7c3848566d2cf81b4c08b34683cd31

FROM ${BASE}
USER root
RUN --mount=type=bind,source=setup/adopt-vendor.py,target=/mnt/adopt-vendor.py \
    /opt/venv/bin/python /mnt/adopt-vendor.py 3.12 \
        torch==2.8.0 \
        torchvision==0.23.0 \
        torchaudio==2.8.0 \
        triton==3.4.0
LABEL \
    org.opencontainers.image.title="base:rocm7.2" \
    buildtool.target="rocm7.2" \
    buildtool.backend="rocm" \
    buildtool.toolkit="7.2" \
    buildtool.python="3.12" \
    buildtool.torch="2.8.0"
