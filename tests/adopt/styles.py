"""Dependency files that we wrote in the manner of well-known training repositories.

`python -m tests.adopt.styles` takes each through `init` and `lock` against the real index.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.site import write_files

# The repository whose manner it is, its files, and what the recipe must require.
STYLES = {
    "nanoGPT": (
        {
            "train.py": "import os, torch, numpy as np, tiktoken\nfrom model import GPT",
            "model.py": "",
        },
        ["numpy", "tiktoken"],
    ),
    "nanochat": (
        {
            "pyproject.toml": """
                [project]
                name = "chat"
                requires-python = ">=3.10"
                dependencies = ["torch==2.9.1", "regex>=2025.1", "psutil>=7"]
                optional-dependencies = {cpu = ["torch==2.9.1"], gpu = ["torch==2.9.1"]}
                [dependency-groups]
                dev = ["pytest"]
                [tool.uv.sources]
                torch = [{index = "plain", extra = "cpu"}, {index = "cuda", extra = "gpu"}]
            """
        },
        ["regex>=2025.1", "psutil>=7"],
    ),
    "LLaVA": (
        {
            "pyproject.toml": """
                [project]
                name = "vision-chat"
                dependencies = ["torch==2.1.2", "torchvision==0.16.2",
                    "timm==0.9.2", "httpx[socks]"]
                [project.optional-dependencies]
                train = ["ninja", "peft==0.9.0"]
                serve = ["gradio"]
            """,
            "chat/patch.py": "from flash_attn import flash_attn_func",
        },
        ["torchvision", "timm==0.9.2", "httpx[socks]", "ninja", "peft==0.9.0"],
    ),
    "stable-diffusion": (
        {
            "environment.yaml": """
                channels: [pytorch, defaults]
                dependencies:
                  - python=3.8.5
                  - pip=22.1
                  - cudatoolkit=11.6
                  - pytorch=1.12.1
                  - torchvision=0.13.1
                  - numpy=1.26
                  - pip:
                    - omegaconf==2.3.0
                    - opencv-python>=4.8,<4.11
                    - -e .
            """,
            "setup.py": "import setuptools\n"
            "setuptools.setup(name='latent', install_requires=['tqdm'])",
        },
        ["torchvision", "numpy==1.26.*", "omegaconf==2.3.0", "opencv-python<4.11,>=4.8", "tqdm"],
    ),
    "DiT": (
        {
            "environment.yml": """
                dependencies:
                  - python >= 3.9
                  - pytorch >= 2.5
                  - conda-forge::torchaudio
                  - pytorch-cuda=12.1
                  - libgcc-ng=11.2.0=h1234567_1
                  - pyyaml=6.0.1=py311h5eee18b_0
                  - pip:
                      - diffusers
            """
        },
        ["torchaudio", "pyyaml==6.0.1", "diffusers"],
    ),
    "DINOv2": (
        {
            "requirements.txt": """
                --extra-index-url https://wheels.example/cu118
                torch==2.0.1
                xformers==0.0.20
                torchmetrics==0.11.4
                iopath
            """
        },
        ["xformers", "torchmetrics==0.11.4", "iopath"],
    ),
    "GPT-NeoX": (
        {
            "requirements/requirements.txt": "ftfy>=6\nsentencepiece\ntransformers~=4.38.0\n",
            "requirements/requirements-flashattention.txt": "flash-attn==2.5.6\n",
            "megatron/norms.py": "try:\n    import apex\nexcept ImportError:\n    pass",
        },
        ["ftfy>=6", "sentencepiece", "transformers~=4.38.0"],
    ),
    "YOLOv5": (
        {
            "requirements.txt": """
                # Core -------------------------------------------
                Pillow>=10  # reading images
                torch>=1.9  # see https://example.org/#install
                # onnx>=1.12
                requests>=2.31 ; python_version > '3.8'  # a fix
                coremltools ; platform_system == "Darwin"
            """
        },
        ["pillow>=10", "requests>=2.31"],
    ),
    "sd-scripts": (
        {
            "requirements.txt": "accelerate==0.31.0\r\nsafetensors==0.4.3\r\n-e .\r\n",
            "setup.py": "from setuptools import setup, find_packages\n"
            "setup(name='library', packages=find_packages())",
        },
        ["accelerate==0.31.0", "safetensors==0.4.3"],
    ),
    "MMDetection": (
        {
            "requirements.txt": "-r requirements/build.txt\n-r requirements/runtime.txt\n",
            "requirements/build.txt": "cython\nnumpy\n",
            "requirements/runtime.txt": "numpy<2\nshapely\n",
            "setup.py": "from setuptools import setup\n"
            "setup(name='det', install_requires=parse('requirements/runtime.txt'))",
        },
        ["cython", "numpy<2", "shapely"],
    ),
    "Open R1": (
        {
            "setup.py": """
                from setuptools import setup
                known = {text.split(">")[0]: text for text in ["trl>0.9"]}
                extras = {}
                extras["train"] = ["einops>=0.8"]
                needed = ["packaging>=23", known["trl"]]
                setup(name="r1", install_requires=needed + ["hf_transfer"], extras_require=extras)
            """
        },
        ["packaging>=23", "hf-transfer", "einops>=0.8"],
    ),
    "TinyLlama": (
        {"requirements.txt": "jsonargparse[signatures]  # CLI\nxformers\npyarrow\n"},
        ["jsonargparse[signatures]", "xformers", "pyarrow"],
    ),
}


def main():
    failed = False
    for name, (files, _) in STYLES.items():
        with tempfile.TemporaryDirectory() as folder:
            write_files(Path(folder, "repository"), files)
            for words in (["init", "repository", "--name=mine"], ["lock", *sys.argv[1:]]):
                command = [sys.executable, "-m", "buildtool", *words]
                done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
                print(f"{name}: {words[0]} exits with {done.returncode}", flush=True)
                if done.returncode:
                    failed = True
                    print(done.stderr[done.stderr.find("error:") :])
    return failed


if __name__ == "__main__":
    sys.exit(main())
