# Written by `buildtool render`; `buildtool render --out DIR` stages its build context.
ARG BASE=nvcr.io/nvidia/nemo:25.04

FROM ${BASE}
USER root
RUN --mount=type=bind,source=setup/adopt-vendor.py,target=/mnt/adopt-vendor.py \
    /usr/bin/python3 /mnt/adopt-vendor.py 3.12 \
        torch==2.7.0a0
LABEL \
    org.opencontainers.image.title="base:ngc25.04" \
    buildtool.target="ngc25.04" \
    buildtool.backend="cuda" \
    buildtool.toolkit="12.8" \
    buildtool.python="3.12" \
    buildtool.torch="2.7.0a0"
