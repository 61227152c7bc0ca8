from tests.support.index import closed_port
from tests.support.site import SLIM, VENDOR


def test_an_unreachable_registry_does_not_stop_the_other_cells(site, target):
    far = f"127.0.0.1:{closed_port()}/rocm/pytorch:1"
    site.targets = {f"{target}-far": VENDOR | {"base": far}} | site.targets
    site.project("app")
    first, second = site.json("build", "--no-validate", code=3)
    assert f"cannot reach the registry of {far}" in first["error"]
    assert (first["image"], first["key"], first["level"]) == (None, None, None)
    assert second["image"] == f"localhost/buildtool/app:{target}"


def test_only_auto_falls_back_to_a_bootstrap(site, target, monkeypatch):
    far = f"127.0.0.1:{closed_port()}/debian:bookworm"
    site.target(target, SLIM | {"base": far})
    site.project("app")
    assert "cannot reach the registry" in site.error("build", "--base", "registry", code=3)
    # Hiding the program keeps the test off the network and still shows the fallback.
    monkeypatch.setattr("buildtool.build.bootstrap.shutil.which", lambda _: None)
    assert "bootstrapping Debian bookworm needs mmdebstrap" in site.error("build", code=3)
    assert "--offline, but pulling" in site.error("build", "--offline", code=3)


def test_system_packages_go_through_the_hosts_proxy(site, monkeypatch):
    proxy = f"127.0.0.1:{closed_port()}"
    for scheme in ("http", "https"):
        monkeypatch.setenv(f"{scheme}_proxy", f"http://me:secret@{proxy}")
    site.project("app", "system: [tmux]")
    error = site.error("build", code=3)
    assert "cannot reach the system package mirror" in error
    assert proxy in error
    assert "secret" not in error
