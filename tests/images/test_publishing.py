import json

import pytest

from tests.support.hosted import DockerHub, GitLab, Harbor
from tests.support.registry import log_in
from tests.support.site import commit
from tests.support.workflows import Actions


@pytest.fixture(autouse=True)
def project(site, new_cache, monkeypatch):
    # The tests' torch is too small for the other checks.
    monkeypatch.setenv("BUILDTOOL_CHECKS", "requirements imports")
    site.project("app", "imports: [torch]")
    site.run("lock")


@pytest.mark.parametrize(
    ("builder", "password"),
    [
        pytest.param("dockerfile", False, marks=pytest.mark.slow),
        ("dockerfile", True),
        ("direct", False),
        ("direct", True),
    ],
)
def test_build_push_validate_publish_pull_and_probe(
    site, serve, engine, inside, target, monkeypatch, builder, password
):
    registry = serve(password=password)
    if password:
        log_in(site.folder / "docker", registry.host)
    there = ("--registry", registry.address)
    (built,) = site.json("build", "--builder", builder, "--no-validate", "--push", registry.address)
    assert "there is no report" in site.error("publish", *there, code=1)
    assert site.json("validate", *there)[0]["level"] == "imports"
    assert site.json("publish", *there, "--allow=imports")[0]["digest"] == built["digest"]

    engine.call("rmi", "--force", built["image"], built["remote"])
    monkeypatch.setenv("BUILDTOOL_CACHE", str(site.folder / "empty"))
    monkeypatch.chdir(site.folder)
    pulled = site.json("pull", "app", *there, "--gpu=h100", "--driver=570")
    assert (pulled["image"], pulled["remote"]) == (built["image"], built["remote"])
    assert engine.image(pulled["image"]).key == built["key"]
    checks = ("--check=requirements", "--check=imports", "--json", "--key", built["key"])
    report = inside(pulled["image"], "buildtool-check", *checks)
    assert json.loads(report)["level"] == "imports"

    # As from a cluster, and then with the engine alone.
    (site.root / "report.json").write_text(report)
    monkeypatch.chdir(site.root)
    site.run("publish", *there, "--allow=imports", "--report=report.json")
    name = f"{registry.address}/app:{target}"
    assert engine.pull(name, "linux/amd64", plain=True).key == built["key"]
    engine.call("rmi", name, built["remote"])


@pytest.mark.parametrize("kind", [Harbor, GitLab, DockerHub])
@pytest.mark.parametrize("builder", [pytest.param("dockerfile", marks=pytest.mark.slow), "direct"])
def test_a_hosted_registry_takes_a_push_a_publish_and_a_pull(
    site, hosted, engine, monkeypatch, builder, kind
):
    front = hosted(kind)
    there = ("--registry", front.address)
    push = ("build", "--builder", builder, "--no-validate", "--push", front.address)
    if kind is DockerHub:
        front.lag = 2
        push += ("--public",)
    result = site.run(*push, "--json")
    front.lag = 0
    assert "nothing is shared" not in result.stderr
    (built,) = json.loads(result.stdout)
    site.run("validate", *there)
    assert site.json("publish", *there, "--allow=imports")[0]["digest"] == built["digest"]

    engine.call("rmi", "--force", built["image"], built["remote"])
    monkeypatch.setenv("BUILDTOOL_CACHE", str(site.folder / "empty"))
    pulled = site.json("pull", "app", *there, "--gpu=h100", "--driver=570")
    assert (pulled["level"], pulled["passed_over"]) == ("imports", [])
    assert engine.image(pulled["image"]).key == built["key"]
    engine.call("rmi", built["remote"])


@pytest.mark.slow
def test_an_engines_push_to_an_immutable_tag_gets_the_registrys_next_step(site, hosted):
    front = hosted(Harbor)
    front.overwrites_immutable_tag = lambda request: request.is_a("PUT", "manifests")
    error = site.error("build", "--no-validate", "--push", front.address, code=3)
    assert "cannot push" in error
    assert "next: exempt that tag" in error


@pytest.mark.first
def test_the_workflows_own_commands_publish_and_say_what_was_not_run(site, registry, target):
    start = commit(site.root, {})
    inputs = {"tool": ".", "registry-host": registry.host, "allow": "imports"}
    json_key = json.dumps({"type": "service_account"}, indent=2)
    actions = Actions(site.folder, secret=json_key)
    actions.call("images.yml", inputs | {"changed-since": start})
    assert [job for job, _ in actions.ran] == ["plan"]
    assert "no cell has changed" in actions.summary.read_text()

    actions.call("images.yml", inputs)
    assert [job for job, _ in actions.ran[1:]] == ["plan", "build"]
    assert "validation and publishing: no GPU runner is set" in actions.summary.read_text()
    assert target not in registry.tags("app")

    actions.call("images.yml", inputs | {"gpu-runners": "test-*=h100"})
    assert [runner for _, runner in actions.ran[3:]] == ["ubuntu-24.04"] * 2 + [
        "h100",
        "ubuntu-24.04",
    ]
    digest = registry.digest("app", target)
    assert f"| imports | a CPU | {digest} |" in actions.summary.read_text()
