"""A real Python from conda-forge, through both builders and `install`."""

import hashlib
import json
import os
import shutil
import subprocess
import tarfile

import pytest

from buildtool.build.system import Systems
from buildtool.build.system_policy import system_name
from buildtool.config.workspace import load_workspace
from buildtool.core.cache import Cache
from buildtool.core.resources import builtin_root
from buildtool.core.trees import whole_tree
from tests.support.images import differences, files_of, settings_of
from tests.support.packages import BACKEND, make_sdist
from tests.support.site import SLIM

SITE = "lib/python3.12/site-packages"
# Prints the prefix, the CA file, and what a freshly built extension returns.
TRIAL = """
import os, ssl, sys, tempfile, pkg_resources, setuptools, tool
os.chdir(tempfile.mkdtemp())
open("one.c", "w").write("#include <Python.h>\\nint minor(void) { return PY_MINOR_VERSION; }")
extension = setuptools.Extension("one", ["one.c"])
setuptools.setup(name="one", script_args=["-q", "build_ext", "--inplace"], ext_modules=[extension])
import ctypes
built = ctypes.CDLL("./one.cpython-312-x86_64-linux-gnu.so")
print(sys.base_prefix, ssl.get_default_verify_paths().cafile, built.minor())
"""


@pytest.fixture
def own_base(site, engine, target):
    """A base that has the compilers already, so that the test installs no Debian package."""
    systems = Systems(engine=engine, cache=site.cache)
    system = systems.provide(load_workspace(builtin_root()).targets["cuda12.8"])
    folder = site.folder / "base"
    folder.mkdir()
    removed = "/opt/venv /workspace /usr/bin/python3* /usr/include/python3*"
    (folder / "Dockerfile").write_text(f"FROM {system.name}\nRUN rm -r {removed}\n")
    name = f"localhost/no-python:{target}"
    engine.require("build", "--network=none", "--tag", name, str(folder))
    site.target(target, SLIM | {"base": name, "gpus": ["h100"]})
    yield name
    os.chdir(site.root)
    engine.call("rmi", system_name(site.cell(f"app:{target}").target, "registry"))


def digest_of(site):
    site.run("build", "--no-validate", "--archive", site.folder / "image.tar")
    with tarfile.open(site.folder / "image.tar") as archive:
        digest = json.load(archive.extractfile("index.json"))["manifests"][0]["digest"]
    (site.folder / "image.tar").unlink()
    return digest


@pytest.mark.slow
def test_both_builders_and_install_give_the_same_python_and_packages(
    site, own_base, engine, inside, target, monkeypatch
):
    site.wheel("tool", "1.0", files={"tool.py": ""}, tag="cp312-cp312-manylinux_2_28_x86_64")
    make_sdist(site.files, "plain", "1.0")
    only_3_12 = f"import sys\nassert sys.version_info[:2] == (3, 12)\n{BACKEND}"
    site.wheel("tinybackend", "1.0", files={"tinybackend.py": only_3_12})
    site.project("app", "python: '3.12'\nrequirements: [tool, plain]\nimports: [tool]")

    seen = []
    for builder in ("dockerfile", "direct"):
        checks = ("--check=requirements", "--check=imports")
        (entry,) = site.json("build", "--builder", builder, *checks)
        image = entry["image"]
        assert entry["level"] == "imports"
        seen.append((files_of(engine, image), settings_of(engine, image)))
        trial = inside(image, "python", "-c", TRIAL)
        assert trial == "/opt/python /opt/python/ssl/cert.pem 12\n"
        script = "pip uninstall -qy tool && pip list --local && python -v -c 'import json' 2>&1"
        log = inside(image, "sh", "-c", script)
        assert "\nplain " in log and "\ntool " not in log
        assert "code object from '/opt/python/lib/python3.12/json/__pycache__/" in log
    files = seen[0][0]
    assert differences(files, seen[1][0]) == {}
    assert differences(seen[0][1], seen[1][1]) == {}

    # Another cache, with only the system layer and the downloads.
    first = digest_of(site)
    monkeypatch.setenv("BUILDTOOL_CACHE", str(site.folder / "second"))
    for section in ("blobs", "systems"):
        shutil.copytree(site.cache.root / section, Cache().root / section, copy_function=os.link)
    assert digest_of(site) == first

    env = site.folder / "env"
    install = ("install", f"app:{target}", "--into", env, "--offline")
    site.run(*install, "--check=requirements", "--check=imports")
    python = env / "buildtool/python"
    in_image = {n for n, entry in files.items() if n.startswith("opt/python/") and entry[0] != b"5"}
    installed = {f"opt/python/{name}" for name in whole_tree(python)}
    assert {name for name in installed if not name.endswith((".pyc", "/RECORD"))} >= in_image
    for name in ("tool.py", "torch.py", "plain/__init__.py"):
        content = hashlib.sha256((env / SITE / name).read_bytes()).hexdigest()
        assert content == files[f"opt/venv/{SITE}/{name}"][3]
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    trial = subprocess.check_output([env / "bin/python", "-c", TRIAL], text=True)
    assert trial == f"{python} {python}/ssl/cert.pem 12\n"

    assert "is up to date" in site.run(*install, "--no-validate").stderr
    (python / "bin/python3.12").chmod(0o644)
    (env / "mine.txt").write_text("kept")
    assert "damaged: buildtool/python/bin/python3.12" in site.run(*install, "--no-validate").stderr
    subprocess.run([env / "bin/python", "-m", "pip", "--version"], check=True)
    assert (env / "mine.txt").read_text() == "kept"
