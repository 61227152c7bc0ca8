import os

from buildtool.build.mounted.linking import link_wheels
from buildtool.config.workspace import load_workspace
from buildtool.fetch.wheels import Fetcher
from buildtool.formats.pylock import read_lock


def test_a_wheel_is_unpacked_once_checked_at_each_use_and_pruned(site):
    site.wheel("first", "1.0", files={"shared.py": "first", "own.py": "own"})
    site.wheel("second", "1.0", files={"shared.py": "second"})
    site.project("app", "requirements: [first, second]")
    site.run("lock")
    wheels = read_lock(site.lock_path("app:tiny")).packages

    def linked(name):
        (site.folder / name).mkdir()
        link_wheels(
            wheels, load_workspace().targets["tiny"], Fetcher(site.cache), site.folder / name
        )
        return site.folder / name / "lib/python3.11/site-packages"

    one = linked("one")
    assert (one / "shared.py").read_text() == "second"
    assert (linked("two") / "own.py").samefile(one / "own.py")
    (one / "own.py").write_text("bad")
    assert (linked("three") / "own.py").read_text() == "own"
    site.run("cache", "prune")
    assert not list((site.cache.root / "unpacked").iterdir())


def test_a_large_package_is_mounted_unless_another_wheel_writes_into_it(site, monkeypatch):
    monkeypatch.setattr("buildtool.build.mounted.linking._WORTH_A_MOUNT", 6)
    files = {f"{top}/deep/{n}.py": "" for top in ("alone", "shared", "a,b") for n in range(6)}
    site.wheel("large", "1.0", files=files)
    site.wheel("plugin", "1.0", files={"shared/plugin.py": ""})
    site.project("app", "requirements: [large, plugin]")
    site.run("lock")
    wheels = read_lock(site.lock_path("app:tiny")).packages
    venv = site.folder / "venv"
    venv.mkdir()
    umask = os.umask(0o077)
    try:
        mounts = link_wheels(wheels, load_workspace().targets["tiny"], Fetcher(site.cache), venv)
    finally:
        os.umask(umask)

    packages = "lib/python3.11/site-packages"
    assert list(mounts) == [f"{packages}/alone"]
    assert not list((venv / packages / "alone").iterdir())
    deep = mounts[f"{packages}/alone"] / "deep"
    assert [path.stat().st_mode & 0o777 for path in (deep, deep / "0.py")] == [0o755, 0o644]
    assert len(list((venv / packages / "shared").rglob("*.py"))) == 7
