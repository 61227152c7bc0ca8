import pytest

from buildtool.build.bootstrap import bootstrap
from buildtool.config.workspace import load_workspace
from buildtool.core.resources import builtin_root
from buildtool.errors import HostError
from tests.support.programs import put_on_path


@pytest.mark.parametrize(
    ("said", "advice"),
    [
        ("install arch-test for foreign architecture support", "`arch-test arm64`"),
        ("arm64 can neither be executed natively nor via qemu user emulation", "qemu-user-static"),
        ("apt-get update failed", "make `apt-get update` work"),
    ],
)
def test_a_failed_bootstrap_says_what_the_host_lacks(tmp_path, monkeypatch, said, advice):
    put_on_path(tmp_path, monkeypatch, "mmdebstrap", f"echo 'E: {said}' >&2; exit 25")
    monkeypatch.setattr("buildtool.clients.apt.sources_for", lambda suite: [])
    cells = load_workspace(builtin_root()).all_cells
    target = next(cell.target for cell in cells if cell.id == "pytorch:cuda13.0-arm64")
    with pytest.raises(HostError) as caught:
        bootstrap(target, tmp_path / "root.tar")
    assert advice in caught.value.next_step
