"""`run --registry` and `install --from`, on a host that has no checkout and an empty cache."""

import json
import shlex
import subprocess

import pytest

from buildtool.clients.engine.discover import release_of
from buildtool.core.cache import Cache
from tests.images.test_conda_python import TRIAL, own_base  # noqa: F401
from tests.images.test_unbuilt import LISTING
from tests.launch.conftest import REPOSITORY, SOURCE_RECIPE
from tests.support.kernels import catalog, publish_source
from tests.support.reports import write_report
from tests.support.site import write_files

LIB = {
    "lib.py": "def main():\n    print('from lib')\n",
    "lib-1.0.dist-info/entry_points.txt": "[console_scripts]\ntool = lib:main\n",
}


@pytest.fixture
def publish(site, registry, new_cache, monkeypatch):
    """Publishes a project, and leaves the workspace and its cache."""
    monkeypatch.setenv("HF_HOME", str(site.folder / "models"))
    write_files(site.root / "code", REPOSITORY | {"__pycache__notes/kept.txt": ""})
    site.wheel("lib", "1.0", files=LIB)
    # Podman 4 starts no container while REGISTRY_AUTH_FILE names no file.
    write_files(site.folder, {"docker/config.json": "{}"})

    def run(name, *options, recipe="requirements: [lib]"):
        site.project(name, SOURCE_RECIPE + recipe)
        push = ("--no-validate", "--push", registry.address, *options)
        (entry,) = site.json("build", "--project", name, *push)
        report = write_report(site.folder / "report", registry, entry)
        site.run("publish", "--project", name, "--registry", registry.address, "--report", report)
        (site.folder / "elsewhere").mkdir()
        monkeypatch.chdir(site.folder / "elsewhere")
        monkeypatch.setenv("BUILDTOOL_CACHE", str(site.folder / "empty"))
        return entry

    return run


@pytest.mark.parametrize("builder", ["direct", pytest.param("dockerfile", marks=pytest.mark.slow)])
def test_a_published_image_runs_mounted_as_it_does_pulled(site, publish, registry, engine, builder):
    name = f"mounted-{builder}"
    entry = publish(name, "--builder", builder)
    engine.call("rmi", "--force", entry["image"], entry["remote"])
    run = ("run", name, "--registry", registry.address, "--network=none", "--no-gpu")
    assert "are for a task" in site.error(*run, "--resume", code=2)
    assert "needs the recipe" in site.error(*run, "--source", site.root / "code", code=2)
    assert not list(Cache().root.glob("pulled/*"))

    assert "reached level gpu" in site.run(*run, "prepare").stderr
    assert site.run(*run, "train").stdout == "one tokens 1\n"
    for path in Cache().root.glob("pulled/*/[0-9]*"):
        if path.read_bytes() == LIB["lib.py"].encode():
            path.write_text("damaged")
    mounted = site.run(*run, "--", "sh", "-c", LISTING)
    assert "was damaged, and is fetched again" in mounted.stderr
    extra = write_files(site.folder / "extra", {"note": "seen"})
    mounts = (f"--mount={extra}:/opt/my/folder", f"--mount={extra}/note:/opt/note")
    assert (
        site.run(*run, *mounts, "--", "cat", "/opt/my/folder/note", "/opt/note").stdout
        == "seen" * 2
    )
    assert engine.inspect(entry["image"]) is None
    assert not list(Cache().root.glob("tmp/*"))

    site.run("pull", entry["id"], "--registry", registry.address)
    pulled = site.run(*run, "--", "sh", "-c", LISTING)
    assert "fetch and unpack" not in pulled.stderr
    assert "/opt/venv/bin/tool 755" in pulled.stdout
    assert mounted.stdout.splitlines() == pulled.stdout.splitlines()
    assert site.run(*run, "train", "--resume").stdout == "one tokens 2 resumed\n"
    engine.call("rmi", entry["remote"])
    site.run("cache", "prune")
    assert not list(Cache().root.glob("pulled/*"))


@pytest.mark.slow
def test_an_engine_that_cannot_mount_the_cache_pulls(site, publish, registry, engine, monkeypatch):
    entry = publish("pulled", "--builder=direct")
    monkeypatch.setattr("buildtool.launch.published.can_mount", lambda *_: False)
    run = ("run", "pulled", "--registry", registry.address, "--network=none", "--", "tool")
    result = site.run(*run)
    assert result.stdout == "from lib\n" and "does not see the cache" in result.stderr
    assert engine.image(entry["image"]).key == entry["key"]
    engine.call("rmi", entry["remote"])


@pytest.mark.slow
def test_a_zstd_image_installs_with_its_compiled_package_and_no_engine(
    site, publish, registry, engine, no_engine
):
    publish_source(site)
    catalog(site, compile=[{"sdist": "kern==1.0", "nvcc": False}])
    entry = publish("copied", "--compression=zstd", recipe="requirements: [lib]\nkernels: [kern]")
    layers = registry.manifest("copied", entry["digest"]).json()["layers"]
    assert {layer["mediaType"] for layer in layers} == {
        "application/vnd.oci.image.layer.v1.tar+zstd"
    }
    if engine.kind == "docker" and release_of(engine.version) < (23, 0):
        pull = ("pull", entry["id"], "--registry", registry.address)
        assert f"buildtool run {entry['id']} --registry {registry.address}" in site.error(
            *pull, code=3
        )

    no_engine()
    env = site.folder / "my env"
    install = ("install", "copied", "--from", registry.address, "--into", env, "--no-gpu")
    checks = site.json(*install, "--check=requirements", "--check=imports")["checks"]
    assert {one["name"] for one in checks if one["status"] == "passed"} == {
        "requirements",
        "imports",
    }
    assert subprocess.check_output([env / "bin/tool"], text=True) == "from lib\n"
    run = ("run", "copied", "--venv", env)
    site.run(*run, "--", "python", "-c", "import kern")
    site.run(*run, "prepare")
    assert site.run(*run, "train").stdout == "one tokens 1\n"

    assert (env / "project/src/__pycache__notes/kept.txt").exists()
    assert "excludes --wheelhouse" in site.error(*install, "--wheelhouse", site.files, code=2)

    # A recipe of the same name has no say, and the next step keeps to the registry.
    site.project("copied", "env: {CHANGED: now}")
    matrix = ("--matrix", site.root / "matrix.yaml")
    assert "out of date" not in site.run(*run, *matrix, "--", "true").stderr
    manifest = env / "buildtool/manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"updating": True}))
    next_step = site.error(*run, code=2).partition("next: buildtool")[2]
    site.run(*shlex.split(next_step), "--no-validate")
    assert "is up to date" in site.run(*install, "--no-validate").stderr
    write_files(env, {"mine.txt": "kept", "lib/python3.11/site-packages/lib.py": "edited"})
    assert "was damaged" not in site.run(*install, "--no-validate").stderr
    assert subprocess.check_output([env / "bin/tool"], text=True) == "from lib\n"
    assert (env / "mine.txt").read_text() == "kept"


@pytest.mark.slow
def test_an_image_with_run_steps_is_refused_before_its_layers_are_fetched(site, publish, registry):
    publish("stepped", recipe="run: [touch /etc/mine]")
    install = ("install", "stepped", "--from", registry.address, "--into=env")
    error = site.error(*install, code=2)
    assert "`run` steps" in error and not list(Cache().root.glob("pulled/*"))
    site.run(*shlex.split(error.split("`buildtool")[1].partition("`")[0]), "--", "cat", "/etc/mine")


@pytest.mark.slow
def test_a_python_from_conda_forge_comes_along(site, own_base, publish, registry, monkeypatch):  # noqa: F811
    site.wheel("tool", "1.0", files={"tool.py": ""})
    publish("app", "--builder=direct", recipe="python: '3.12'\nrequirements: [tool]")
    env = site.folder / "env"
    site.run("install", "app", "--from", registry.address, "--into", env, "--check=imports")
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    more = "import curses, zoneinfo, sysconfig; curses.setupterm('xterm'); zoneinfo.ZoneInfo('UTC')"
    more += "; print(sysconfig.get_config_var('INCLUDEPY'))"
    assert subprocess.check_output([env / "bin/python", "-c", TRIAL + more], text=True).split() == [
        *(f"{env}/buildtool/python", "/etc/ssl/certs/ca-certificates.crt", "12"),
        f"{env}/buildtool/python/include/python3.12",
    ]
