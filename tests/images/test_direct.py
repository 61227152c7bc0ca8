import json
import os
import random
import tarfile

import pytest

from buildtool.build.direct import bytecode
from buildtool.clients.engine import loading
from buildtool.core.files import sha256_file
from tests.support.images import differences, files_of, settings_of
from tests.support.kernels import catalog, publish_source
from tests.support.packages import make_sdist
from tests.support.site import SLIM, VENDOR, write_files

DIRECT = ("--builder", "direct")
TOOL = {
    "tool/__init__.py": "def main():\n    print('ran')\n    return 0\n",
    "tool/old.py": "print 'two'",
    "tool/latin.py": "# coding: latin-1\nNAME = '\xe9 \\N{SNOWMAN}'\n".encode("latin-1"),
    "tool/é/" + "x" * 150: random.Random(0).randbytes(50_000),
    "tool-1.0.dist-info/entry_points.txt": "[console_scripts]\nrun-tool = tool:main\n",
    "tool-1.0.data/scripts/plain": "#!python\nprint('plain')\n",
    "tool-1.0.data/headers/tool.h": "",
    "tool-1.0.data/data/share/tool.txt": "",
    "ns/__init__.py": "",
}


@pytest.fixture(autouse=True)
def project(site, new_cache):
    site.wheel("tool", "1.0", files=TOOL)
    site.wheel("twin", "1.0", files={"ns/__init__.py": ""})
    make_sdist(site.files, "plain", "1.0")
    mine = write_files(site.root / "mine", {"model/net.py": "SIZE = 1", "go.sh": "true"})
    (mine / "go.sh").chmod(0o700)
    (mine / "link").symlink_to("model/net.py")
    recipe = "source: {path: ../../mine}\nrequirements: [tool, twin, plain]\nimports: [tool]\n"
    site.project("app", recipe + "env: {NOTE: '$a \"b\"', PATH: /x}", {"helper.py": "A = 1"})


def archived(site, *more):
    """The digest of the manifest in an archive."""
    site.run("build", "--no-validate", "--archive", site.folder / "image.tar", *more)
    with tarfile.open(site.folder / "image.tar") as archive:
        return json.load(archive.extractfile("index.json"))["manifests"][0]["digest"]


def test_both_builders_give_the_same_files_modes_and_configuration(site, engine, inside):
    seen = []
    for builder in ("dockerfile", "direct"):
        (entry,) = site.json(
            "build", "--builder", builder, "--check=requirements", "--check=imports"
        )
        assert (entry["builder"], entry["level"]) == (builder, "imports")
        seen.append((files_of(engine, entry["image"]), settings_of(engine, entry["image"])))
        script = (
            "run-tool && plain && pip uninstall -qy tool && hash -r && ! command -v run-tool plain"
        )
        assert inside(entry["image"], "bash", "-c", script) == "ran\nplain\n"
    assert "opt/venv/bin/run-tool" in seen[0][0]
    assert differences(seen[0][0], seen[1][0]) == {}
    assert differences(seen[0][1], seen[1][1]) == {}


def test_the_images_python_uses_the_bytecode(build, inside):
    image = build(*DIRECT)[0]["image"]
    code = "import model.net, tool.latin; print(tool.latin.NAME, tool.main.__code__.co_filename)"
    log = inside(image, "sh", "-c", f'python -v -c "{code}" 2>&1')
    site = "/opt/venv/lib/python3.11/site-packages"
    assert f"é ☃ {site}/tool/__init__.py" in log
    for path in (f"{site}/tool/__pycache__/latin", "/opt/project/src/model/__pycache__/net"):
        assert f"# code object from '{path}.cpython-311.pyc'" in log
    image = build(*DIRECT, "--no-bytecode")[0]["image"]
    assert inside(image, "find", f"{site}/tool", "/opt/project", "-name", "*.pyc") == ""


def test_the_digest_is_the_same_whatever_the_cache_umask_or_job_count(site, new_cache, monkeypatch):
    monkeypatch.setattr(bytecode, "_BATCH_BYTES", 20_000)
    first = archived(site, "--jobs=1")
    new_cache("second cache", bare=True)
    os.utime(site.root / "mine/model/net.py", (0, 0))
    umask = os.umask(0o077)
    try:
        assert archived(site, "--jobs=7") == first
    finally:
        os.umask(umask)
    write_files(site.root, {"mine/model/net.py": "SIZE = 2"})
    assert archived(site) != first


def test_with_no_engine_the_image_is_built_and_not_validated(site, no_engine, engine, inside):
    no_engine()
    (entry,) = site.json("build", "--archive", "out/image.tar")
    statuses = {check["name"]: check["status"] for check in entry["checks"]}
    assert (statuses.pop("audit"), set(statuses.values())) == ("passed", {"not run"})
    assert (entry["builder"], entry["level"], entry["digest"]) == ("direct", "static", None)
    assert site.json("build")[0]["key"] == entry["key"]
    engine.require("load", "--input", "out/image.tar")
    assert engine.image(entry["image"]).key == entry["key"]
    assert inside(entry["image"], "run-tool") == "ran\n"
    for needy in (["--require=imports"], ["--builder=dockerfile"]):
        assert "no container engine" in site.error("build", *needy, code=3)


def test_with_no_engine_it_says_what_it_lacks(site, no_engine, monkeypatch, target):
    no_engine()
    publish_source(site)
    catalog(site, compile=[{"sdist": "kern==1.0", "nvcc": False}])
    site.project("other", "kernels: [kern]")
    assert "kern has not been compiled" in site.error("build", "other", code=3)
    site.run("cache", "prune", "--all")
    monkeypatch.setattr("buildtool.build.bootstrap.shutil.which", lambda _: None)
    error = site.error("build", "app", code=3)
    assert f"the system layer of app:{target} is not cached" in error
    assert "--cache-from" in error
    assert "needs mmdebstrap" in error


def test_a_python_that_cannot_run_points_to_no_bytecode(site, no_engine, new_cache):
    no_engine()
    loader = next(site.cache.root.glob("pythons/*/libraries/ld-linux*"))
    loader.unlink()
    loader.write_bytes(b"\xcf\xfa\xed\xfe")
    loader.chmod(0o755)
    assert "next: pass --no-bytecode" in site.error("build", code=3)
    assert site.json("build", "--no-bytecode")[0]["key"]


def test_a_vendors_base_is_refused(site):
    site.target("vendor", VENDOR)
    assert "is for slim targets" in site.error("build", "app:vendor", *DIRECT, code=2)


def test_an_image_that_fails_its_audit_is_not_made(site, target, engine):
    site.wheel("adam-atan2", "1.0")
    site.target(target, SLIM | {"gpus": ["h100"]})
    site.project(
        "other",
        f"requirements: ['adam-atan2 @ {site.index.url}/files/adam_atan2-1.0-py3-none-any.whl']",
    )
    error = site.error("build", "other", "--archive=image.tar", code=1)
    assert "extension-not-built" in error
    assert not (site.root / "image.tar").exists()


def test_pruning_keeps_the_layers_of_locked_wheels(site, no_engine):
    no_engine()
    digest = archived(site)
    before = set(site.cache.root.glob("layers/*"))
    site.run("cache", "prune")
    assert len(before - set(site.cache.root.glob("layers/*"))) == len(["source", "probe"])
    assert archived(site, "--offline") == digest


def test_a_damaged_wheel_under_a_cached_layer_is_noticed(site, no_engine):
    no_engine()
    digest, wheel = archived(site), site.files / "tool-1.0-py3-none-any.whl"
    kept, blob = (site.folder / "image.tar").stat().st_mtime_ns, site.cache.blob(sha256_file(wheel))
    blob.chmod(0o644)
    blob.write_bytes(bytes(wheel.stat().st_size))
    assert "was damaged" in site.error("build", "--archive", site.folder / "image.tar", code=1)
    assert (site.folder / "image.tar").stat().st_mtime_ns == kept
    assert archived(site) == digest


def test_the_engine_is_sent_only_the_layers_that_it_lacks(site, engine, inside, monkeypatch):
    image = site.json("build", "--no-validate", *DIRECT)[0]["image"]
    write_files(site.root, {"mine/model/net.py": "SIZE = 2"})
    result = site.run("build", "--no-validate", "--verbose", *DIRECT)
    # The source, the probe and the manifest.
    assert f"sending 3 of {len(engine.image(image).layers)} layers" in result.stderr
    assert inside(image, "cat", "model/net.py") == "SIZE = 2"

    # As if another program had removed the lower layers after they were counted.
    write_files(site.root, {"mine/model/net.py": f"SIZE = {random.random()}"})
    counts = iter([len(engine.image(image).layers), 0])
    monkeypatch.setattr(loading, "_shared_start", lambda *_: next(counts))
    site.run("build", "--no-validate", *DIRECT)
    assert inside(image, "cat", "model/net.py").startswith("SIZE = 0.")


def test_zstd_changes_the_digest_and_not_the_content_key(site):
    options = ("build", "--no-validate", "--archive", site.folder / "image.tar")
    assert site.json(*options)[0]["key"] == site.json(*options, "--compression=zstd")[0]["key"]
    assert archived(site) != archived(site, "--compression=zstd")
    assert "--push or --archive" in site.error("build", "--compression=zstd", code=2)
