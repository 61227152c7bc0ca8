# Written by `buildtool render`; `buildtool render --out DIR` stages its build context.
ARG BASE=localhost/buildtool/base:rocm7.2

FROM ${BASE}
RUN --mount=type=bind,source=install,target=/mnt \
    env -u UV_CONSTRAINT PYC_INVALIDATION_MODE=CHECKED_HASH /mnt/uv pip install \
        --python /opt/venv/bin/python --break-system-packages --preview-features pylock \
        --offline --no-config --no-cache --link-mode hardlink --compile-bytecode \
        --requirements /mnt/pylock.toml && \
    /opt/venv/bin/python -I -B /mnt/launchers.py /mnt/wheels && \
    rm -f /tmp/uv-*.lock
COPY overlay/ /
# compile_dir does not fail on a file that is not valid Python, and a repository may hold one.
RUN /opt/venv/bin/python -I -c "from compileall import compile_dir; \
from py_compile import PycInvalidationMode as Mode; \
[compile_dir(top, quiet=2, invalidation_mode=Mode.CHECKED_HASH) for top in ('/opt/project', '/opt/buildtool')]"
ENV PATH="/opt/venv/bin${PATH:+:$PATH}"
ENV \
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
    org.opencontainers.image.title="colossalai:rocm7.2" \
    org.opencontainers.image.description="ColossalAI, with a LLaMA benchmark for Gemini, ZeRO, and tensor and pipeline parallelism" \
    org.opencontainers.image.source="" \
    org.opencontainers.image.revision="" \
    org.opencontainers.image.version="rocm7.2" \
    buildtool.cell="colossalai:rocm7.2" \
    buildtool.gpus="mi210,mi250x,mi300x,mi325x,mi355x,rx7900xtx,rx9070" \
    buildtool.architectures="gfx90a,gfx942,gfx950,gfx1100,gfx1201" \
    buildtool.parts="" \
    buildtool.manifest="/opt/buildtool/manifest.json" \
    buildtool.tasks="benchmark,benchmark-3d"
