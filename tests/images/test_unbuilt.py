"""`run` of a cell that has no image. Each test has a project name that no other test builds."""

import pytest

from tests.images.test_live import PATCH, RECIPE, write_code
from tests.launch.conftest import REPOSITORY, SOURCE_RECIPE
from tests.support.site import write_files

PACKAGES = "/opt/venv/lib/python3.11/site-packages"
# The variables, and each file's mode and content. The installers' own notes and bytecode aside.
LISTING = r"""
id -u; pwd; env | grep -v '^\(HOSTNAME\|BUILDTOOL_STARTING\|PYTHONPYCACHEPREFIX\)=' | sort
find /opt /usr/local/bin /etc/profile.d -type f -not -name '*.pyc' \
  -not -name RECORD -not -name INSTALLER -not -name REQUESTED -not -name 'uv_*.json' \
  -not -name direct_url.json -not -name .lock -not -name system-packages.tsv \
  -printf '%p %m ' -exec sha256sum {} \; | sort
"""


@pytest.fixture(autouse=True)
def models(site, monkeypatch):
    monkeypatch.setenv("HF_HOME", str(site.folder / "models"))


def test_a_cell_runs_before_it_is_built_as_it_does_afterwards(site, build, engine, target):
    write_files(site.root / "code", REPOSITORY)
    files = {"lib.py": "", "lib-1.0.data/scripts/tool": "#!python\n"}
    # So many that their folder is mounted whole.
    site.wheel("lib", "1.0", files=files | {f"big/{n}.txt": "" for n in range(500)})
    site.project("early", SOURCE_RECIPE + "requirements: [lib]\nenv: {MODE: a b}")
    run = ("run", f"early:{target}", "--network=none")
    assert "are for a task" in site.error(*run, "--resume", code=2)
    assert not site.index.downloads

    assert "its packages are mounted from the cache" in site.run(*run, "prepare").stderr
    write_files(site.root, {"code/model.py": "NAME = 'two'"})
    assert site.run(*run, "--offline", "train").stdout == "two tokens 1\n"
    script = "echo changed >$(python -c 'import lib; print(lib.__file__)')"
    assert "Read-only file system" in site.run(*run, "--", "sh", "-c", script, code=2).stderr
    mine = write_files(site.folder / "mine", {"note": "seen"})
    places = ("/opt/project/a/note", "/opt/venv/extra/note", f"{PACKAGES}/big/note")
    mounts = [f"--mount={mine}/note:{places[0]}", f"--mount={mine}:/opt/venv/extra"]
    mounts.append(f"--mount={mine}:{PACKAGES}/big")
    assert site.run(*run, *mounts, "--", "cat", *places).stdout == "seen" * 3
    mounted = site.run(*run, "--", "sh", "-c", LISTING).stdout
    assert engine.inspect(f"localhost/buildtool/early:{target}") is None
    assert not list(site.cache.root.glob("tmp/*"))

    build()
    built = site.run(*run, "--", "sh", "-c", LISTING)
    assert "mounted" not in built.stderr and "/opt/venv/bin/tool 755" in mounted
    assert mounted.splitlines() == built.stdout.splitlines()
    assert site.run(*run, "train", "--resume").stdout == "two tokens 2 resumed\n"


def test_a_live_run_needs_no_image_either(site, target):
    code = write_code(site)
    site.project("fresh", RECIPE, {"add.patch": PATCH})
    write_files(code, {"libs/fast/python/fast/_c.cpython-311-x86_64-linux-gnu.so": "the user's"})
    result = site.run("run", f"fresh:{target}", "--live", "--network=none", "train")
    assert result.stdout == "edited patched one as released tokens\n"


def test_an_engine_that_cannot_mount_the_cache_gets_an_image(site, engine, target, monkeypatch):
    monkeypatch.setattr("buildtool.launch.mounted.can_mount", lambda *_: False)
    site.project("far")
    result = site.run(
        "run", f"far:{target}", "--network=none", "--", "python", "-c", "import torch"
    )
    assert "cannot mount the cache, so it is built first" in result.stderr
    assert engine.inspect(f"localhost/buildtool/far:{target}")
