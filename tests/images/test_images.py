import json
import os
import shlex
import subprocess
from urllib.parse import quote

import pytest

from buildtool.build.system import Systems
from buildtool.core.files import sha256_file
from tests.support.packages import make_sdist
from tests.support.site import VENDOR, write_files

AWKWARD = "a \"b\" 'c' $HOME ${X} $(id) `id` \\ # é\\"
STRANGER = ("--user=4321:4321", "--read-only", "--tmpfs=/tmp:exec,mode=1777")
SOURCE = "source: {path: ../../mine}\n"


@pytest.fixture
def image(site, build):
    """Built under a tight umask, which must not reach the image."""
    make_sdist(site.files, "plain", "1.0")
    write_files(site.root, {"mine/model/net.py": "SIZE = 1", "mine/old.py": "print 'two'"})
    text = json.dumps(AWKWARD)
    site.project(
        "app", f"{SOURCE}requirements: [plain]\ndescription: {text}\nenv: {{NOTE: {text}}}"
    )
    umask = os.umask(0o077)
    try:
        return build()[0]["image"]
    finally:
        os.umask(umask)


def test_an_image_works_for_any_user_on_a_read_only_root(image, inside, target):
    assert image == f"localhost/buildtool/app:{target}"
    code = (
        "import getpass, os, pathlib, plain, torch, model.net as net; getpass.getuser();"
        "(pathlib.Path.home() / 'x').touch(); print(torch.__version__, net.__file__)"
    )
    mounted_over = [*STRANGER, "--tmpfs=/workspace", "--workdir=/workspace"]
    output = inside(image, "python", "-c", code, options=mounted_over)
    assert output == "2.8.0 /opt/project/src/model/net.py\n"


def test_the_users_text_stays_text_and_a_login_shell_keeps_it(image, inside, engine):
    assert engine.image(image).labels["org.opencontainers.image.description"] == AWKWARD
    show = "command -v python; printenv NOTE NVIDIA_VISIBLE_DEVICES PYTHONPATH"
    expected = f"/opt/venv/bin/python\n{AWKWARD}\nall\n/opt/project/src\n"
    assert inside(image, "bash", "-c", show) == expected
    assert inside(image, "bash", "-lc", show) == expected
    # As from sshd, with nothing inherited.
    assert inside(image, "env", "-i", "/bin/bash", "-lc", show) == expected
    assert inside(image, "bash", "-lc", "echo $NOTE", options=["--env=NOTE=mine"]) == "mine\n"


def test_an_image_has_bytecode_and_no_caches_or_host_settings(image, inside):
    compiled = inside(image, "find", "/opt", "-name", "*.pyc", "-not", "-path", "*/pip/*")
    for module in (
        "site-packages/__pycache__/torch",
        "model/__pycache__/net",
        "__pycache__/report",
    ):
        assert f"{module}.cpython-311.pyc" in compiled
    places = "/tmp /mnt /root/.cache /run/secrets /var/lib/apt/lists /var/cache/apt /etc/apt/auth*"
    assert inside(image, "sh", "-c", f"find {places} -type f -size +0 2>/dev/null; true") == ""
    assert "g++\t" in inside(image, "cat", "/opt/buildtool/system-packages.tsv")


@pytest.mark.parametrize("user", [(), STRANGER], ids=["root", "stranger"])
def test_pip_adds_a_package_but_cannot_replace_torch(site, image, inside, user):
    site.wheel("torch", "2.9.0")
    site.wheel("extra", "1.0", ["torch"])
    site.wheel("pushy", "1.0", ["torch>=2.9"])
    options = [*user, "--network=host", f"--env=PIP_INDEX_URL={site.index.url}/simple"]
    script = "pip install -U {} && python -c 'import extra, torch; print(torch.__version__)'"
    added = inside(image, "sh", "-c", script.format("extra torch"), options=options)
    assert added.endswith("Successfully installed extra-1.0\n2.8.0\n")
    refused = inside(image, "sh", "-c", script.format("pushy"), options=options, code=1)
    assert "(constraint) torch==2.8.0" in refused


def test_projects_share_the_bases_layers_and_say_what_is_inside(site, build, engine, target):
    site.project("one")
    site.project("two", "env: {A: b}")
    one, two = (engine.image(entry["image"]) for entry in build())
    base = engine.image(f"localhost/buildtool/base:{target}").layers
    assert one.layers[: len(base)] == two.layers[: len(base)] == base
    assert one.key != two.key
    assert two.labels["org.opencontainers.image.title"] == f"two:{target}"
    assert two.labels["buildtool.torch"] == "2.8.0"
    assert two.labels["buildtool.system.origin"] in ("registry", "bootstrap")


def test_an_unchanged_cell_needs_neither_the_engines_builder_nor_the_wheels(site, image, engine):
    site.run("cache", "prune", "--all")
    result = site.run("build", "--no-validate", "--offline", "--json")
    assert result.stderr == f"{image} is up to date\n"
    assert json.loads(result.stdout)[0]["key"] == engine.image(image).key


def test_an_edit_to_the_source_reinstalls_no_wheel(site, image, build, engine, inside, target):
    before = engine.image(image).layers
    write_files(site.root, {"mine/model/net.py": "SIZE = 2"})
    build()
    after = engine.image(image).layers
    wheels = len(engine.image(f"localhost/buildtool/base:{target}").layers)
    assert after[: wheels + 1] == before[: wheels + 1]
    assert after[wheels + 1] != before[wheels + 1]
    assert inside(image, "python", "-c", "from model.net import SIZE; print(SIZE)") == "2\n"


def test_a_local_source_gets_a_tag_of_its_own(site, build, inside, target):
    site.project("app")
    mine = write_files(site.folder / "mine", {"train.py": "print('mine')"})
    (entry,) = build("--source", f"app={mine}")
    assert entry["image"] == f"localhost/buildtool/app:{target}-local"
    assert inside(entry["image"], "python", "train.py") == "mine\n"


def test_two_builds_at_once_make_one_image(site):
    site.project("app", "env: {AT: once}")
    site.run("lock")
    both = [site.spawn("build", "--no-validate", "--json", stdout=subprocess.PIPE) for _ in "12"]
    outputs = [process.communicate() for process in both]
    assert [process.returncode for process in both] == [0, 0], outputs
    assert len({json.loads(stdout)[0]["key"] for stdout, _ in outputs}) == 1
    assert sum("is up to date" in stderr for _, stderr in outputs) == 1


def test_staged_contexts_build_without_the_tool(site, build, engine, inside, target):
    site.project("app", "env: {BY: hand}")
    layer = Systems(engine=engine, cache=site.cache).provide(site.cell(f"app:{target}").target)
    system = f"--build-arg=SYSTEM={layer.name}"
    for line in site.run("render", "--out", "staged").stdout.splitlines():
        command = [engine.program, *shlex.split(line)[1:], system, "--network=none"]
        subprocess.run(command, env=os.environ | {"DOCKER_BUILDKIT": "1"}, check=True)
    script = "import os, torch; print(os.environ['BY'])"
    assert inside(f"localhost/buildtool/app:{target}", "python", "-c", script) == "hand\n"


@pytest.mark.slow
def test_a_slim_image_serves_as_a_vendors_base(site, image, build, inside, engine, target):
    vendor = f"{target}-vendor"
    site.wheel("extra", "1.0", ["torch"])
    site.target(vendor, VENDOR | {"base": image})
    site.project("on-top", "requirements: [extra]\nimports: [extra]")
    checks = ("--check", "requirements", "--check", "imports")
    (entry,) = site.json("build", f"on-top:{vendor}", *checks)
    assert (entry["level"], entry["system"]) == ("imports", "vendor")
    assert site.pins(f"on-top:{vendor}") == {"extra": "1.0"}
    layers = engine.image(image).layers
    assert engine.image(entry["image"]).layers[: len(layers)] == layers
    assert inside(entry["image"], "bash", "-lc", "command -v pip") == "/opt/venv/bin/pip\n"

    site.target(vendor, VENDOR | {"base": image, "provides": {"torch": "2.7.0", "triton": "3.3"}})
    site.run("lock", f"on-top:{vendor}")
    error = site.error("build", f"on-top:{vendor}", code=1)
    assert "torch is 2.8.0 in the vendor's image, but the target says 2.7.0" in error
    assert "triton is absent" in error
    assert "--mount" not in error or engine.kind == "podman"


def test_pip_accepts_a_wheel_whose_local_version_is_only_in_its_name(site, inside):
    wheel = site.wheel("kern", "1.0", local="+cu12torch2.8")
    site.wheel("extra", "1.0", ["kern"])
    site.project("app", f"requirements: ['kern @ {site.index.url}/files/{quote(wheel.name)}']")
    (entry,) = site.json("build", "--check=requirements")
    options = ["--network=host", f"--env=PIP_INDEX_URL={site.index.url}/simple"]
    output = inside(entry["image"], "pip", "install", "extra", options=options)
    assert output.endswith("Successfully installed extra-1.0\n")


def test_a_damaged_cache_entry_is_named_and_fetched_again(site, build):
    wheel = site.wheel("fresh", "1.0", files={"fresh.py": os.urandom(8).hex()})
    site.project("app", "requirements: [fresh]")
    site.run("cache", "export", "out")
    blob = site.cache.blob(sha256_file(wheel))
    blob.chmod(0o644)
    blob.write_bytes(wheel.read_bytes().replace(b"fresh.py", b"fresH.py"))
    assert f"copy of {wheel.name} was damaged" in site.error("build", "--no-validate", code=1)
    assert build()[0]["key"]
