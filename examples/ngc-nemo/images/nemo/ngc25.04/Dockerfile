# Written by `buildtool render`; `buildtool render --out DIR` stages its build context.
ARG BASE=localhost/buildtool/base:ngc25.04

FROM ${BASE}
RUN --mount=type=bind,source=install,target=/mnt \
    env -u UV_CONSTRAINT PYC_INVALIDATION_MODE=CHECKED_HASH /mnt/uv pip install \
        --python /usr/bin/python3 --break-system-packages --preview-features pylock \
        --offline --no-config --no-cache --link-mode hardlink --compile-bytecode \
        --requirements /mnt/pylock.toml && \
    /usr/bin/python3 -I -B /mnt/launchers.py /mnt/wheels && \
    rm -f /tmp/uv-*.lock
COPY overlay/ /
# compile_dir does not fail on a file that is not valid Python, and a repository may hold one.
RUN /usr/bin/python3 -I -c "from compileall import compile_dir; \
from py_compile import PycInvalidationMode as Mode; \
[compile_dir(top, quiet=2, invalidation_mode=Mode.CHECKED_HASH) for top in ('/opt/project', '/opt/buildtool')]"
ENV PATH="/usr/bin:/usr/local/nvidia/bin${PATH:+:$PATH}"
ENV LD_LIBRARY_PATH="/usr/local/nvidia/lib64${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
ENV \
    NVIDIA_DRIVER_CAPABILITIES="compute,utility" \
    NVIDIA_VISIBLE_DEVICES="all" \
    PIP_CONSTRAINT="/opt/buildtool/constraints.txt" \
    PIP_DISABLE_PIP_VERSION_CHECK="1" \
    PIP_ROOT_USER_ACTION="ignore" \
    PYTHONUNBUFFERED="1" \
    USERNAME="buildtool" \
    UV_CONSTRAINT="/opt/buildtool/constraints.txt"
WORKDIR /workspace
ENTRYPOINT ["/usr/local/bin/buildtool-entry"]
CMD ["bash"]
LABEL \
    org.opencontainers.image.title="nemo:ngc25.04" \
    org.opencontainers.image.description="NGC's own NeMo, Megatron Core and Transformer Engine, with the probe" \
    org.opencontainers.image.source="" \
    org.opencontainers.image.revision="" \
    org.opencontainers.image.version="ngc25.04" \
    buildtool.cell="nemo:ngc25.04" \
    buildtool.gpus="a100,h100,h200,b200" \
    buildtool.architectures="sm_80,sm_90,sm_100" \
    buildtool.parts="" \
    buildtool.manifest="/opt/buildtool/manifest.json" \
    buildtool.tasks=""
