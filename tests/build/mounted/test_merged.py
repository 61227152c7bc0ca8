"""Layers split and laid over one another on the host, as an engine would."""

import io
import os
import tarfile

import pytest

from buildtool.build.mounted.merged import link_members, merge
from buildtool.core.trees import whole_tree
from buildtool.fetch.image_layers import UnpackedLayer
from buildtool.formats.oci.formats import digest_of
from buildtool.formats.oci.splitting import UnsplittableError, split_layer

MANIFEST = "opt/buildtool/manifest.json"


def tar(entries):
    """A text is a file, and a pair is a tar type and a link's target."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, value in entries.items():
            member = tarfile.TarInfo(name)
            member.uid = 7
            data = b""
            if isinstance(value, str):
                data = value.encode()
                member.size = len(data)
            else:
                member.type, member.linkname = value
            archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


@pytest.fixture
def unpack(tmp_path):
    def split(entries):
        folder = tmp_path / f"layer{len(list(tmp_path.iterdir()))}"
        folder.mkdir()
        data = tar(entries)
        chunks = [data[start : start + 700] for start in range(0, len(data), 700)]
        return UnpackedLayer(folder=folder, split=split_layer(chunks, folder))

    return split


@pytest.fixture
def mounted(tmp_path, unpack):
    def files(*layers):
        root = tmp_path / "root"
        root.mkdir()
        members = merge([unpack({MANIFEST: "{}"}), *map(unpack, layers)])
        link_members(list(members.values()), root)
        found = {}
        for name, path in whole_tree(root).items():
            found[name] = f"-> {path.readlink()}" if path.is_symlink() else path.read_text()
        assert found.pop(MANIFEST) == "{}"
        return found

    return files


def test_what_lies_outside_opt_goes_to_the_engine_as_it_was(unpack):
    long = "usr/" + "é" * 200
    entries = {"./opt/a": "a" * 600, long: "x" * 513, "optional": "o", "etc/.wh.old": ""}
    layer = unpack(entries | {"bin": (tarfile.SYMTYPE, "usr/bin")})
    rest = b"".join(layer.read_rest())
    assert (layer.split.rest_id, layer.split.rest_size) == (digest_of(rest), len(rest))
    with tarfile.open(fileobj=io.BytesIO(rest)) as archive:
        assert archive.getnames() == [long, "optional", "etc/.wh.old", "bin"]
        assert archive.extractfile(long).read() == b"x" * 513
        assert (archive.getmember("bin").linkname, archive.getmember(long).uid) == ("usr/bin", 7)
    assert unpack({"opt/a": "a"}).split.rest_size == 0


def test_later_layers_replace_and_hide_what_earlier_ones_have(mounted):
    lower = {"opt/a": "1", "opt/gone/x": "1", "opt/emptied/x": "1", "opt/f": "1", "opt/d/x": "1"}
    upper = {"opt/a": "2", "opt/.wh.gone": "", "opt/f/x": "2", "opt/d": "2"}
    upper |= {"opt/emptied/new": "2", "opt/emptied/.wh..wh..opq": ""}
    links = {"opt/hard": (tarfile.LNKTYPE, "./opt/a"), "opt/soft": (tarfile.SYMTYPE, "/usr/bin")}
    assert mounted(lower, upper | links) == {
        **dict.fromkeys(("opt/a", "opt/hard", "opt/f/x", "opt/d", "opt/emptied/new"), "2"),
        "opt/soft": "-> /usr/bin",
    }


def test_nothing_is_written_through_a_link_or_above_the_root(mounted, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside")
    link = {"opt/link": (tarfile.SYMTYPE, str(outside))}
    files = mounted(link | {"opt/link/x": "1", f"opt/../../..{outside}/y": "1"})
    assert files == {"opt/link/x": "1"}
    assert not os.listdir(outside)  # noqa: PTH208


@pytest.mark.parametrize(
    ("entries", "reason"),
    [
        ({"opt/project": (tarfile.SYMTYPE, "/home")}, "/opt/project is a link"),
        ({"opt/a": (tarfile.LNKTYPE, "etc/passwd")}, "a hard link to /etc/passwd"),
        ({"opt/a": (tarfile.LNKTYPE, "opt/absent")}, "a hard link to no file"),
        ({"opt/pipe": (tarfile.FIFOTYPE, "")}, "a special"),
        ({".wh.opt": ""}, "replaces /opt"),
        ({"opt/.wh.buildtool": ""}, "it has no /opt/buildtool/manifest.json"),
    ],
)
def test_what_only_an_engine_can_reproduce_is_refused(mounted, entries, reason):
    with pytest.raises(UnsplittableError, match=reason):
        mounted(entries)


def test_a_layer_that_is_cut_short_is_an_error(tmp_path):
    with pytest.raises(tarfile.ReadError, match="cut short"):
        split_layer([tar({"opt/a": "a" * 2000})[:1000]], tmp_path)


def test_a_negative_size_is_an_error(tmp_path):
    member = tarfile.TarInfo("opt/a")
    member.size = -5
    # Newer Pythons refuse the header themselves.
    with pytest.raises((tarfile.TarError, ValueError)):
        split_layer([member.tobuf(tarfile.GNU_FORMAT), bytes(2048)], tmp_path)
