"""`run --registry` and `install --from`, on a host that has no checkout and an empty cache."""

import subprocess

import pytest

from buildtool.clients.engine.discover import release_of
from buildtool.core.cache import Cache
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
    write_files(site.root / "code", REPOSITORY)
    site.wheel("lib", "1.0", files=LIB)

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
        assert f"buildtool run copied --registry {registry.address}" in site.error(*pull, code=3)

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

    assert "is up to date" in site.run(*install, "--no-validate").stderr
    write_files(env, {"mine.txt": "kept", "lib/python3.11/site-packages/lib.py": "edited"})
    assert "was damaged" not in site.run(*install, "--no-validate").stderr
    assert subprocess.check_output([env / "bin/tool"], text=True) == "from lib\n"
    assert (env / "mine.txt").read_text() == "kept"
