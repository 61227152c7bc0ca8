"""The engine's build cache must never give a cell a layer that was made from other files."""

import secrets

import pytest

from buildtool.build import base
from tests.support.images import differences, files_of
from tests.support.site import SLIM, TORCH

LIST = (
    "import importlib.metadata as m; print(*(f'{d.name}=={d.version}' for d in m.distributions()))"
)


def packages(inside, image):
    return set(inside(image, "python", "-c", LIST).split())


def test_two_cells_on_one_base_each_have_their_own_packages(site, build, inside):
    for name in ("left", "right"):
        site.wheel(name, "1.0")
        site.project(f"uses-{name}", f"requirements: [{name}]")
    left, right = (packages(inside, entry["image"]) for entry in build())
    assert (left - right, right - left) == ({"left==1.0"}, {"right==1.0"})


def test_a_changed_pin_arrives(site, build, inside):
    for version in ("1.0", "2.0"):
        site.wheel("moving", version)
        site.project("app", f"requirements: [moving=={version}]")
        site.run("lock")
        assert f"moving=={version}" in packages(inside, build()[0]["image"])


def test_two_bases_on_one_system_layer_each_have_their_own_torch(site, build, inside, target):
    site.wheel("torch", "2.7.0", files={"torch.py": TORCH + f"# {secrets.token_hex()}"})
    site.target(f"{target}-older", SLIM | {"torch": "2.7.0"})
    site.project("app")
    newer, older = (packages(inside, entry["image"]) for entry in build())
    assert "torch==2.8.0" in newer
    assert "torch==2.7.0" in older


@pytest.mark.slow
def test_a_large_base_goes_into_docker_as_two_layers_with_the_same_files(
    site, engine, build, target, monkeypatch
):
    if engine.kind != "docker":
        pytest.skip("only Docker packs layers side by side")
    # A base that no other test has built.
    site.wheel(
        "torch",
        "2.7.0",
        ["nvidia-cublas-cu12==12.8"],
        files={"torch.py": TORCH + f"# {secrets.token_hex()}"},
    )
    site.target(f"{target}-large", SLIM | {"torch": "2.7.0"})
    site.project("app")
    seen = []
    for threshold in (10**9, 0):
        monkeypatch.setattr(base, "_WORTH_A_LAYER", threshold)
        image = engine.image(build(f"app:{target}-large")[0]["image"])
        seen.append((len(image.layers), files_of(engine, image.name)))
        engine.require("rmi", image.name, f"localhost/buildtool/base:{target}-large")
    (whole_layers, whole_files), (split_layers, split_files) = seen
    assert split_layers == whole_layers + 1
    assert differences(whole_files, split_files) == {}
