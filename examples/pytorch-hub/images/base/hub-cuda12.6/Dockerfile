# Written by `buildtool render`; `buildtool render --out DIR` stages its build context.
ARG BASE=pytorch/pytorch:2.7.0-cuda12.6-cudnn9-devel@sha256:3deb633094acb02ba490e4da21bb37337327860e884c5b2290042a6db7d6b572

FROM ${BASE}
USER root
RUN --mount=type=bind,source=setup/adopt-vendor.py,target=/mnt/adopt-vendor.py \
    /opt/conda/bin/python /mnt/adopt-vendor.py 3.11 \
        torch==2.7.0 \
        torchvision==0.22.0 \
        torchaudio==2.7.0 \
        triton==3.3.0
LABEL \
    org.opencontainers.image.title="base:hub-cuda12.6" \
    buildtool.target="hub-cuda12.6" \
    buildtool.backend="cuda" \
    buildtool.toolkit="12.6" \
    buildtool.python="3.11" \
    buildtool.torch="2.7.0"
