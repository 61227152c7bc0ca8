import pytest

from tests.support.binaries import cuda, elf, torch_files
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


def test_a_vendor_cell_is_audited_against_the_vendors_image(site, build, target):
    site.project("app")
    vendor = VENDOR | {"backend": "cuda", "base": build()[0]["image"], "gpus": ["rtx5090"]}
    site.target(f"{target}-vendor", vendor)
    assert "cannot run on rtx5090" in site.error("build", f"app:{target}-vendor", code=1)
    assert site.json("audit", f"app:{target}-vendor", "--gpu=a100")["gpus"] == {"a100": "native"}
