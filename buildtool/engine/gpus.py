"""The options that hand this host's GPUs to a container."""

from pathlib import Path

from buildtool.engine.client import Engine


def gpu_options(
    engine: Engine, backend: str, devices: Path = Path("/dev"), *, known: bool = False
) -> list[str]:
    """Empty where the host has no device files of this kind, unless it is `known` to have a GPU."""
    if backend == "cuda":
        # dxg is how WSL shows a GPU.
        if not known and not any((devices / name).exists() for name in ("nvidiactl", "dxg")):
            return []
        return ["--gpus=all"] if engine.kind == "docker" else ["--device=nvidia.com/gpu=all"]
    if not known and not (devices / "kfd").exists():
        return []
    files = [devices / "kfd", *devices.glob("dri/renderD*")]
    # By number: the image's own `render` group, if it has one, is another group.
    groups = sorted({str(path.stat().st_gid) for path in files if path.exists()}) or ["video"]
    return [
        f"--device={devices / 'kfd'}",
        f"--device={devices / 'dri'}",
        *(f"--group-add={g}" for g in (groups if engine.kind == "docker" else ["keep-groups"])),
    ]
