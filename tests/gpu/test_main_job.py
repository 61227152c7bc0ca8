"""From wheels to a published image that trains. Each test goes on from the one before it."""

import json
from pathlib import Path

import pytest

from tests.gpu.conftest import BASE, LEVEL, OFFLINE, REPORTS
from tests.support.registry import RealRegistry

pytestmark = pytest.mark.timeout(3600)


@pytest.fixture(scope="module")
def registry(tmp_path_factory):
    started = RealRegistry(tmp_path_factory.mktemp("registry") / "data")
    yield started
    started.close()


@pytest.fixture(scope="module")
def validated(workspace):
    workspace.build()
    options = [f"--require={LEVEL}", f"--reports={REPORTS}"]
    (entry,) = workspace.json("validate", workspace.cell, *options)
    return entry


def test_the_image_reaches_the_level(validated):
    report = json.loads(Path(validated["report"], "report.json").read_text())
    assert (report["level"], report["in_image"], report["key"]) == (LEVEL, True, validated["key"])
    assert bool(report["environment"]["devices"]) == (LEVEL == "gpu")
    print(f"\n{report['cell']} reached {LEVEL} on {report['system']}: {validated['report']}")


def test_a_task_trains_and_its_checkpoint_is_kept(workspace, validated):
    output = workspace.run("run", workspace.cell, "--network=none", "--processes=1", "train")
    losses = [json.loads(line)["loss"] for line in output.splitlines() if line.startswith("{")]
    assert len(losses) == 30
    assert losses[-1] < losses[0] / 2
    assert f"trained on the {LEVEL}" in output
    assert any(path.stat().st_size for path in (workspace.folder / "workspace/out").iterdir())


@pytest.fixture(scope="module")
def pushed(workspace, validated, registry, engine):
    """The image is published, and the engine no longer has it."""
    origin = "registry" if BASE else validated["system"]
    entry = workspace.build("--push", registry.address, f"--base={origin}")
    assert entry["key"] == validated["key"]

    options = ["--registry", registry.address, f"--reports={REPORTS}"]
    allow = [] if LEVEL == "gpu" else [f"--allow={LEVEL}"]
    (published,) = workspace.json("publish", workspace.cell, *options, *allow)
    assert (published["level"], published["allowed"]) == (LEVEL, LEVEL)
    engine.require("rmi", validated["image"])
    return entry


def wanted(workspace):
    # With a GPU, the project's name alone must lead to this image.
    return "pytorch" if LEVEL == "gpu" else workspace.cell


def test_it_trains_from_the_registry_with_no_pull(workspace, pushed, registry, engine):
    options = ("--registry", registry.address, "--workspace=fresh", "--network=none")
    output = workspace.run("run", wanted(workspace), *options, "--processes=1", "train")
    assert f"trained on the {LEVEL}" in output
    assert engine.inspect(pushed["image"]) is None


def test_it_trains_when_installed_from_the_registry(workspace, pushed, registry):
    options = ("--from", registry.address, "--into=env", "--no-validate")
    workspace.run("install", wanted(workspace), *options)
    options = ("--venv=env", "--workspace=installed", "--processes=1")
    assert f"trained on the {LEVEL}" in workspace.run("run", workspace.cell, *options, "train")


def test_it_trains_with_no_image(workspace, pushed, engine):
    options = ("--workspace=mounted", "--network=none", "--processes=1", *OFFLINE)
    assert f"trained on the {LEVEL}" in workspace.run("run", workspace.cell, *options, "train")
    assert engine.inspect(pushed["image"]) is None


def test_it_is_pulled(workspace, validated, pushed, registry, engine):
    pulled = workspace.json("pull", wanted(workspace), "--registry", registry.address)
    assert (pulled["digest"], pulled["level"]) == (pushed["digest"], LEVEL)
    assert engine.image(pulled["image"]).key == validated["key"]
    script = (
        "import torch; print(torch.ones(3, device='cuda' if torch.cuda.is_available() else 'cpu'))"
    )
    output = workspace.run("run", workspace.cell, "--network=none", "--", "python", "-c", script)
    assert ("cuda:0" in output) == (LEVEL == "gpu")
    engine.call("rmi", pulled["remote"])
