"""The readers against what real compilers write, and the verdicts against a real GPU."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from buildtool.audit.judge import judge
from buildtool.audit.reading import read_library
from buildtool.catalog import load_catalog
from tests.support.binaries import elf

KERNEL = """
__global__ void put(int *place) { *place = 42; }
extern "C" int launch() {
    int *place, value = 0;
    cudaMalloc(&place, sizeof value);
    put<<<1, 1>>>(place);
    cudaMemcpy(&value, place, sizeof value, cudaMemcpyDeviceToHost);
    return value;
}
"""
BUILDS = {
    "sm_80": ["sm_80"],
    "sm_90": ["sm_90"],
    "sm_90a": ["sm_90a"],
    "sm_100": ["sm_100"],
    "sm_100f": ["sm_100f"],
    "old-ptx": ["compute_75"],
    "newer-ptx": ["compute_100"],
    "specific-ptx": ["compute_90a"],
    "older-code-and-ptx": ["sm_80", "compute_80"],
    "compressed": ["sm_80", "sm_90", "compute_90"],
}


@pytest.fixture(scope="module", params=BUILDS)
def built(request, tmp_path_factory):
    if not shutil.which("nvcc"):
        pytest.skip("nvcc is not installed")
    folder, codes = tmp_path_factory.mktemp("nvcc"), BUILDS[request.param]
    (folder / "k.cu").write_text(KERNEL)
    command = ["nvcc", "-shared", "-Xcompiler=-fPIC", folder / "k.cu", "-o", folder / "k.so"]
    command += [f"-gencode=arch=compute_{code.partition('_')[2]},code={code}" for code in codes]
    command += ["-Xfatbin=-compress-all"] if request.param == "compressed" else []
    result = subprocess.run(command, capture_output=True, text=True)
    if "Unsupported gpu architecture" in result.stderr:
        pytest.skip(f"this nvcc cannot compile for {codes}")
    assert result.returncode == 0, result.stderr
    return folder / "k.so", set(codes)


def architectures(path):
    return read_library(path).components[0].libraries[0].binary.architectures


def test_the_architectures_are_those_that_nvcc_was_asked_for(built):
    path, codes = built
    assert architectures(path) == codes


def test_the_verdict_is_what_happens_at_launch(built):
    if not Path("/dev/nvidiactl").exists():
        pytest.skip("this host has no NVIDIA GPU")
    query = [
        "nvidia-smi",
        "--id=0",
        "--query-gpu=compute_cap,driver_version",
        "--format=csv,noheader",
    ]
    capability, driver = subprocess.check_output(query, text=True).strip().split(", ")

    def launches(**settings):
        script = "import ctypes, sys; print(ctypes.CDLL(sys.argv[1]).launch())"
        env = os.environ | {"CUDA_CACHE_DISABLE": "1", **settings}
        return subprocess.check_output([sys.executable, "-c", script, built[0]], env=env) == b"42\n"

    seen = "native" if launches(CUDA_DISABLE_PTX_JIT="1") else "jit" if launches() else "missing"
    catalog = load_catalog(built[0].parent)
    gpu = catalog.gpu(f"sm_{capability.replace('.', '')}", "")
    audit = judge(read_library(built[0]), catalog, required={"gpu": gpu}, driver=driver)
    print(f"{sorted(built[1])} on {gpu}, driver {driver}: {seen}")
    assert str(audit.gpus["gpu"].verdict) == seen


@pytest.mark.parametrize("version", [None, 2, 3])
def test_the_targets_are_those_that_clang_bundled(tmp_path, version):
    found = sorted(p for f in os.get_exec_path() for p in Path(f).glob("clang-offload-bundler-2*"))
    if not found:
        pytest.skip("clang-offload-bundler 20 or later is not installed")
    targets = ["gfx90a:xnack-", "gfx942", "gfx11-generic"]
    (tmp_path / "code").write_bytes(os.urandom(200_000))
    names = ["host-x86_64-unknown-linux-gnu", *(f"hipv4-amdgcn-amd-amdhsa--{t}" for t in targets)]
    command = [found[-1], "--type=o", "--bundle-align=4096", f"--targets={','.join(names)}"]
    command += ["--input=/dev/null", *["--input=code"] * len(targets), "--output=bundle"]
    env = os.environ | {"COMPRESSED_BUNDLE_FORMAT_VERSION": str(version or 3)}
    subprocess.run(command + ["--compress"] * bool(version), cwd=tmp_path, env=env, check=True)
    content = (tmp_path / "bundle").read_bytes()
    assert content.startswith(b"CCOB" + bytes([version]) if version else b"__CLANG")
    (tmp_path / "k.so").write_bytes(elf(hip=content + bytes(100) + content))
    assert architectures(tmp_path / "k.so") == set(targets)
