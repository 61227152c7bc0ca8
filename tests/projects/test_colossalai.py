"""The ColossalAI scripts' checks, which need neither torch nor ColossalAI."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

RECIPE = Path(__file__).parents[2] / "images" / "colossalai"
PARSE = "import json, options; print(json.dumps(vars(options.parse()), default=str))"

# Behaves as ColossalAI's class does in an image without nvcc.
CUDA_EXTENSION = """
import importlib

class _CudaExtension:
    def __init__(self, name):
        self.name = name

    def assert_compatible(self):
        raise AssertionError("CUDA_HOME is not found")

    def import_op(self):
        return importlib.import_module("colossalai._C." + self.name)
"""
LOAD_KERNEL = """
import sys
import beside
from colossalai.kernel.extensions.cuda_extension import _CudaExtension

_CudaExtension(sys.argv[1]).assert_compatible()
print(__name__, sys.argv[1:])
"""


class Image:
    """A folder that stands in for an image's packages, programs and working folder."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.write("site/colossalai/__init__.py")
        self.write("site/colossalai/_C/__init__.py")
        self.write("site/colossalai/kernel/extensions/cuda_extension.py", CUDA_EXTENSION)
        self.write("examples/load.py", LOAD_KERNEL)
        self.write("examples/beside.py")

    def write(self, name: str, text: str = "") -> Path:
        file = self.root / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        return file

    def add_kernels(self) -> None:
        self.write("site/colossalai/_C/cpu_adam_x86.py")
        self.write("site/colossalai/_C/fused_optim_cuda.py")

    def add_checkpoint(self, step: int) -> None:
        state = {"step": step, "size": "1b", "plugin": "hybrid"}
        self.write(f"out/step-{step}/state.json", json.dumps(state))

    def python(self, *arguments: str, ranks: int = 1) -> subprocess.CompletedProcess[str]:
        environment = {
            **os.environ,
            "PATH": str(self.root / "bin"),
            "PYTHONPATH": os.pathsep.join([str(self.root / "site"), str(RECIPE)]),
            "WORLD_SIZE": str(ranks),
        }
        command = [sys.executable, "-B", "-S", *arguments]
        return subprocess.run(
            command, cwd=self.root, env=environment, capture_output=True, text=True, check=False
        )

    def benchmark(self, arguments: str, ranks: int = 1) -> subprocess.CompletedProcess[str]:
        return self.python(str(RECIPE / "benchmark.py"), *arguments.split(), ranks=ranks)

    def prebuilt(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        return self.python(str(RECIPE / "prebuilt.py"), *arguments)


@pytest.fixture
def image(tmp_path: Path) -> Image:
    return Image(tmp_path)


@pytest.mark.parametrize(
    ("arguments", "ranks", "message"),
    [
        ("--plugin gemini", 1, "--with extensions"),
        ("--attention flash", 1, "--with flash-attn"),
        ("--fused-norm", 1, "--with apex"),
        ("--tp 2 --pp 2", 6, "a multiple of 4 ranks, not 6"),
        ("--tp 3", 3, "must divide the 16 attention heads"),
        ("--size tiny --pp 5", 5, "more than the 4 layers"),
        ("--pp 2 --zero 2", 2, "only with --zero 0 or 1"),
        ("--pp 4 --batch-size 2", 4, "at least 4 whole micro-batches"),
        ("--pp 2 --batch-size 5 --micro-batch-size 2", 2, "whole micro-batches of 2"),
        ("--plugin gemini --zero 1", 1, "need --plugin hybrid"),
        ("--offload-optimizer 1", 1, "need --plugin gemini"),
        ("--plugin gemini --nvme .", 1, "add --offload-optimizer"),
        ("--offload-optimizer 1.5", 1, "not between 0 and 1"),
        ("--learning-rate nan", 1, "not a finite number above 0"),
        ("--steps 0", 1, "not above 0"),
        ("--untimed-steps -1", 1, "must not be negative"),
        ("--sequence-length 1", 1, "at least 2"),
        ("--resume", 1, "needs an --out that holds a checkpoint"),
        ("--out examples/load.py", 1, "cannot make --out"),
    ],
)
def test_a_run_that_cannot_work_is_refused_before_torch_is_imported(
    image: Image, arguments: str, ranks: int, message: str
) -> None:
    result = image.benchmark(arguments, ranks)
    assert result.returncode == 2
    assert message in result.stderr


def test_gemini_needs_both_optimizer_kernels(image: Image) -> None:
    image.write("site/colossalai/_C/cpu_adam_x86.py")
    assert "--with extensions" in image.benchmark("--plugin gemini").stderr


def test_offloading_to_disk_names_its_part(image: Image) -> None:
    image.add_kernels()
    result = image.benchmark("--plugin gemini --offload-optimizer 1 --nvme .")
    assert "--with tensornvme" in result.stderr


@pytest.mark.parametrize(
    ("task", "expected"),
    [
        ("benchmark", {"size": "1b", "zero": 2, "sequence_length": 2048}),
        ("benchmark-3d", {"size": "7b", "tp": 2, "pp": 2, "zero": 1, "sequence_length": 4096}),
        ("benchmark-gemini", {"size": "7b", "plugin": "gemini"}),
    ],
)
def test_each_task_is_accepted_with_only_its_own_part(
    image: Image, task: str, expected: dict[str, object]
) -> None:
    recipe = yaml.safe_load((RECIPE / "project.yaml").read_text())
    if task not in recipe["tasks"]:
        recipe = recipe["parts"]["extensions"]
        image.add_kernels()
    result = image.python("-c", PARSE, *recipe["tasks"][task]["command"][1:], ranks=8)
    assert expected.items() <= json.loads(result.stdout).items()


def test_resuming_takes_the_newest_whole_checkpoint(image: Image) -> None:
    image.add_checkpoint(9)
    image.add_checkpoint(10)
    image.write("out/step-11/model/config.json")
    result = image.benchmark("--out out --resume --steps 10")
    assert (result.returncode, result.stderr) == (
        0,
        "nothing to do: the checkpoint is at step 10\n",
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [("", "add --resume"), ("--resume --size 7b", "was saved with --size 1b")],
)
def test_a_checkpoint_is_neither_overwritten_nor_misread(
    image: Image, arguments: str, message: str
) -> None:
    image.add_checkpoint(5)
    result = image.benchmark(f"--out out {arguments}")
    assert result.returncode == 2
    assert message in result.stderr


def test_a_damaged_checkpoint_is_named(image: Image) -> None:
    image.write("out/step-5/state.json", "[]")
    assert "cannot read out/step-5/state.json" in image.benchmark("--out out --resume").stderr


def test_a_compiled_kernel_loads_without_nvcc_only_through_prebuilt(image: Image) -> None:
    image.add_kernels()
    assert "CUDA_HOME" in image.python("examples/load.py", "cpu_adam_x86").stderr
    result = image.prebuilt("examples/load.py", "cpu_adam_x86", "-x")
    assert result.stdout == "__main__ ['cpu_adam_x86', '-x']\n"


def test_prebuilt_refuses_an_image_without_the_kernels(image: Image) -> None:
    result = image.prebuilt("examples/load.py", "cpu_adam_x86")
    assert result.returncode == 1
    assert "--with extensions" in result.stderr


def test_a_missing_kernel_is_left_to_colossalai_only_where_there_is_nvcc(image: Image) -> None:
    image.add_kernels()
    assert "moe_cuda is not compiled" in image.prebuilt("examples/load.py", "moe_cuda").stderr
    image.write("bin/nvcc").chmod(0o755)
    assert "CUDA_HOME" in image.prebuilt("examples/load.py", "moe_cuda").stderr


def test_a_broken_kernel_shows_its_own_error(image: Image) -> None:
    image.add_kernels()
    image.write("site/colossalai/_C/moe_cuda.py", "raise ImportError('undefined symbol')")
    assert "undefined symbol" in image.prebuilt("examples/load.py", "moe_cuda").stderr
