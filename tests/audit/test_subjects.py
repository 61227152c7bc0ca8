import json
import os
import shutil
import zipfile

import pytest

from buildtool.audit import memo, reading
from tests.support.binaries import cuda, elf, torch_files
from tests.support.site import SLIM, VENDOR

SITE = "lib/python3.11/site-packages"


def put(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)


@pytest.fixture
def venv(site, wheel):
    folder = site.root / "venv"
    zipfile.ZipFile(wheel("torch", torch_files(), "2.8.0")).extractall(folder / SITE)
    put(folder, {"pyvenv.cfg": "", f"{SITE}/sitecustomize.py": "raise SystemExit"})
    (folder / "lib64").symlink_to("lib")
    return folder


def test_a_virtual_environment_is_read_by_its_records(venv, audit, wheel):
    assert audit(venv, gpus=["h100"])["details"]["h100"]["packages"] == {"torch": "native"}
    zipfile.ZipFile(wheel("adam-atan2", {"adam_atan2.py": ""})).extractall(venv / SITE)
    assert audit(venv, code=1)["kinds"] == ["error extension-not-built"]


def test_a_wheel_is_judged_as_if_installed_into_the_environment(venv, audit, wheel):
    newer = wheel("torch", torch_files("sm_90 sm_100"), "2.9.0")
    assert audit(venv, newer, gpus=["b200"])["details"]["b200"]["decided_by"] == "torch 2.9.0"


def test_one_corrupt_file_is_a_finding_and_the_rest_is_judged(venv, audit):
    put(venv / SITE, {"broken/_C.so": cuda("sm_90")[:100]})
    result = audit(venv, gpus=["h100"], code=1)
    assert (result["kinds"], result["gpus"]) == (["error corrupt-binary"], {"h100": "native"})


def test_a_conda_environment_counts_what_python_links_and_its_own_cpp_library(site, audit):
    record = {"name": "libtorch", "version": "2.8.0", "files": ["lib/libtorch_cuda.so"]}
    needs = ["libtorch_cuda.so", "libstdc++.so.6"]
    files = {
        "conda-meta/libtorch-2.8.0-0.json": json.dumps(record),
        "lib/libtorch_cuda.so": cuda("sm_80 sm_90"),
        "lib/libunused.so": cuda("sm_50 sm_60"),
        "lib/libstdc++.so.6.0.99": elf(soname="libstdc++.so.6", versions=["GLIBCXX_3.4.99"]),
        f"pkgs/old/{SITE}/old.so": cuda("sm_50 sm_60"),
        f"{SITE}/torch/_C.so": elf(needs=needs, versions=["GLIBCXX_3.4.99"], offers=["PyInit__C"]),
    }
    put(site.root / "env", files)
    result = audit("env", gpus=["h100"])
    assert result["details"]["h100"]["packages"] == {"libtorch": "native"}
    assert result["kinds"] == []


def test_results_are_kept_by_hash_and_hashes_by_path_size_and_time(site, audit, wheel, monkeypatch):
    calls = []
    for module, name in ((reading, "read_wheel"), (memo, "sha256_file")):
        real = getattr(module, name)
        monkeypatch.setattr(module, name, lambda p, n=name, f=real: calls.append(n) or f(p))
    path = wheel("kernel", {"k.so": cuda("sm_90")})
    os.utime(path, (1e9, 1e9))
    first = audit(path)
    assert audit(path) == first
    assert calls == ["sha256_file", "read_wheel"]
    assert audit(shutil.copy(path, site.root)) == first
    assert calls[2:] == ["sha256_file"]
    assert audit(wheel("kernel", {"k.so": cuda("sm_80")}))["gpus"]["h100"] == "missing"
    for entry in (site.cache.root / "audits").iterdir():
        entry.write_text('{"version": 1, "value": {"k.so": {')
    assert audit(path)["gpus"]["a100"] == "native"


def test_a_cell_must_serve_its_targets_gpus(site, audit):
    site.wheel("torch", "2.8.0", files=torch_files())
    site.project("app")
    assert audit("app:tiny")["gpus"]["b200"] == "missing"
    site.target("tiny", SLIM | {"gpus": ["h100", "b200"]})
    assert "cannot run on b200 (sm_100)" in audit("app:tiny", code=1)["text"]
    assert audit("--project=app", "--target=tiny", gpus=["h100"])["gpus"] == {"h100": "native"}


def test_a_vendor_cell_is_not_run_until_its_image_is_here(site, audit):
    site.target("tiny", VENDOR | {"gpus": ["mi300x"]})
    site.project("app")
    result = audit("app:tiny")
    assert (result["status"], result["gpus"]) == ("not run", {})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.whl"], "absent.whl: no such file"),
        (["matrix.yaml"], "is neither a wheel nor a Linux library"),
        (["images"], "holds no wheels, packages or libraries"),
        (["app:tinny", "--engine=absent-engine"], "did you mean `app:tiny`?"),
        (["app:tiny", "--gpu=h1000"], "unknown GPU"),
    ],
)
def test_what_is_no_environment_is_bad_input(site, arguments, message):
    site.project("app")
    assert message in site.error("audit", *arguments, code=2)


def test_two_releases_of_one_package_are_not_one_environment(site, wheel):
    both = [wheel("torch", torch_files(), version) for version in ("2.7.0", "2.8.0")]
    assert "cannot be in one environment" in site.error("audit", *both, code=2)


def test_linked_packages_and_libraries_of_one_name_all_count(site, venv, audit):
    put(site.root, {"old/_C.so": cuda("sm_70 sm_80"), "new/_C.so": cuda("sm_80 sm_90")})
    assert audit("old/_C.so", "new/_C.so")["gpus"]["h100"] == "missing"
    (venv / SITE / "old").symlink_to(site.root / "old")
    (site.root / "old/loop").symlink_to(site.root)
    assert audit(venv)["gpus"]["h100"] == "missing"


def test_an_editable_kernel_is_a_note(venv, audit):
    put(venv / SITE, {"flash_attn-2.8.3.dist-info/RECORD": "__editable__.flash_attn.pth,,"})
    assert "flash-attn is an editable install" in audit(venv)["text"]


def test_a_tree_is_judged_with_a_layered_python_and_the_loaders_cpp_library(site, audit):
    def cpp(version):
        return elf(soname="libstdc++.so.6", versions=[f"GLIBCXX_{version}"])

    files = {f"opt/conda/{SITE}/{name}": content for name, content in torch_files().items()}
    files |= {
        f"opt/venv/{SITE}/e.so": elf(needs=["libstdc++.so.6"], versions=["GLIBCXX_3.4.32"]),
        "opt/nsight/libstdc++.so.6": cpp("3.4.33"),
        "usr/lib/x86_64-linux-gnu/libstdc++.so.6": cpp("3.4.30"),
        "usr/lib/x86_64-linux-gnu/libcuda.so.1": "",
    }
    put(site.root / "tree", files)
    assert audit("tree", code=1)["kinds"] == ["error glibc-too-old"]
