"""The options that hand this host's GPUs to a container."""

from pathlib import Path

from buildtool.engine.client import Engine


def gpu_options(engine: Engine, backend: str, devices: Path = Path("/dev")) -> list[str]:
    """Empty where the host has no GPU of this kind."""
    if backend == "cuda":
        # dxg is how WSL shows a GPU.
        if not any((devices / name).exists() for name in ("nvidiactl", "dxg")):
            return []
        return ["--gpus=all"] if engine.kind == "docker" else ["--device=nvidia.com/gpu=all"]
    if not (devices / "kfd").exists():
        return []
    files = [devices / "kfd", *devices.glob("dri/renderD*")]
    # By number: the image's own `render` group, if it has one, is another group.
    groups = sorted({str(path.stat().st_gid) for path in files})
    return [
        f"--device={devices / 'kfd'}",
        f"--device={devices / 'dri'}",
        *(f"--group-add={g}" for g in (groups if engine.kind == "docker" else ["keep-groups"])),
    ]
