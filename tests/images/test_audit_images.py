import json
import re
from pathlib import Path

import pytest

from tests.support import rocm
from tests.support.binaries import bundle, cuda, elf, torch_files
from tests.support.site import SLIM, VENDOR


@pytest.fixture(autouse=True)
def torch(site):
    site.wheel("torch", "2.8.0", files=torch_files("sm_80 sm_90"))


def test_build_refuses_a_target_whose_gpu_the_wheels_cannot_serve(site, engine, target):
    site.target(target, SLIM | {"gpus": ["h100", "b200"]})
    site.project("refused")
    (entry,) = site.json("build", code=1)
    assert "cannot run on b200 (sm_100): torch 2.8.0 holds code for sm_80, sm_90" in entry["error"]
    assert "take it out of `gpus` at matrix.yaml:3" in entry["error"]
    assert [(check["name"], check["status"]) for check in entry["checks"]] == [("audit", "failed")]
    assert entry["level"] is engine.inspect(f"localhost/buildtool/refused:{target}") is None


def test_an_image_is_audited_from_its_files_and_its_own_c_library(
    site, build, wheel_for_newer_glibc
):
    site.wheel("kernel", "1.0", files={"kernel.so": cuda("sm_80 compute_80")})
    site.project("app", "requirements: [kernel]")
    (entry,) = build()
    assert entry["level"] == "static"
    result = site.json("audit", entry["image"], "--gpu=h100")
    assert result["details"]["h100"]["packages"] == {"kernel": "jit", "torch": "native"}
    assert [found["kind"] for found in result["findings"]] == ["gpu-arch-jit", "not-judged"]
    again = site.run("audit", entry["image"], wheel_for_newer_glibc, code=1)
    assert f"needs GLIBC_2.38, but {entry['image']} has 2.36" in again.stdout
    assert again.stderr == ""


@pytest.fixture
def wheel_for_newer_glibc(site):
    library = elf(needs=["libc.so.6"], versions=["GLIBC_2.38"], offers=["PyInit_new"])
    return site.wheel("new", "1.0", files={"new.so": library})


def test_a_vendors_own_fault_is_a_warning_unless_its_gpu_is_asked_about(site, build, target):
    site.project("app")
    vendor = VENDOR | {"backend": "cuda", "base": build()[0]["image"], "gpus": ["rtx5090"]}
    cell = f"app:{target}-vendor"
    site.target(f"{target}-vendor", vendor)
    built = site.run("build", cell, "--no-validate")
    assert (
        "warning [gpu-arch-missing]: in the vendor's image, cannot run on rtx5090" in built.stderr
    )
    assert site.json("audit", cell, "--gpu=a100")["gpus"] == {"a100": "native"}
    assert site.json("audit", cell, "--gpu=rtx5090", code=1)["gpus"] == {"rtx5090": "missing"}

    site.target(f"{target}-vendor", vendor | {"backend": "rocm", "gpus": ["mi300x"]})
    site.run("lock", cell)
    assert "torch 2.8.0 is built for CUDA" in site.error("build", cell, code=1)


@pytest.mark.slow
def test_a_base_like_rocm_pytorch_passes_and_the_recipes_own_faults_do_not(site, engine, target):
    def library(soname, architectures, needs):
        return elf(hip=bundle(*architectures), soname=soname, needs=needs)

    rocm.use_as_base(site, engine, target, rocm.image_files(library))
    site.project("app")
    built = site.run("build", "--check=requirements", "--check=imports", "--json")
    assert json.loads(built.stdout)[0]["level"] == "imports"
    (warning,) = (line for line in built.stderr.splitlines() if line.startswith("warning"))
    assert "libmi300only.so.1 holds code for gfx942" in warning

    site.wheel("ours", "1.0", files={"ours.so": elf(hip=bundle("gfx942", "gfx950"))})
    site.project("other", "requirements: [ours]")
    assert "ours 1.0 holds code for gfx942, gfx950" in site.error("build", "other", code=1)


@pytest.mark.parametrize("builder", ["dockerfile", "direct"])
def test_the_waiver_that_an_error_offers_builds_and_is_kept(site, new_cache, engine, builder):
    site.wheel("kernel", "1.0", files={"kernel.so": cuda("sm_70 sm_80")})
    site.project("app", "requirements: [kernel]")
    build = ("build", f"--builder={builder}", "--check=imports")
    offered = re.search(r"`(waive: .*)`", site.error(*build, code=1))[1]
    reason = 'only its "CPU" part, $HOME, <b>is</b> used'
    site.project("app", f"requirements: [kernel]\n{offered.replace('YOUR REASON', repr(reason))}")
    (entry,) = site.json(*build)
    waived = [{"finding": "gpu-arch-missing", "package": "kernel", "why": reason}]
    assert json.loads(engine.image(entry["image"]).labels["buildtool.audit.waived"]) == waived
    assert json.loads(Path(entry["report"], "report.json").read_text())["waived"] == waived
    assert "&lt;b&gt;is&lt;/b&gt; used" in Path(entry["report"], "report.html").read_text()
    assert entry["checks"][0]["detail"] == f"waived gpu-arch-missing of kernel: {reason}"

    site.project("app", "requirements: [kernel]")
    assert "fails its audit" in site.error(*build, code=1)


def test_a_waiver_that_lifts_nothing_is_named(site):
    site.project("app", "\nwaive: [{finding: glibc-too-old, package: gone, why: old}]")
    warning = "project.yaml:2: the audit of app:"
    assert warning in site.run("build", "--no-validate").stderr
