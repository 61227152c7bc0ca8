"""Layers from a real registry, which get a name in the cache only if every digest is right."""

import gzip
import threading
from concurrent.futures import Future

import pytest
import zstandard

from buildtool.clients.registry.address import Address
from buildtool.clients.registry.client import Manifest, Registry
from buildtool.clients.registry.images import read_image
from buildtool.core.cache import Cache
from buildtool.errors import CheckError
from buildtool.fetch.image_layers import unpacking
from buildtool.formats.oci import formats
from buildtool.formats.oci.image import image_config
from tests.build.mounted.test_merged import tar

PLAIN = tar({"opt/a": "right"})
OTHER = tar({"opt/a": "wrong"})


@pytest.fixture
def fetch(registry, tmp_path):
    client = Registry(Address.parse(registry.address))

    def run(blob, plain=PLAIN, stored=None, result=Future.result):
        layer = client.put_bytes("app", formats.LAYER, blob)
        config = image_config("linux/amd64", {}, [(formats.digest_of(plain), "")])
        manifest = formats.manifest(client.put_bytes("app", formats.CONFIG, config), [layer])
        client.put_manifest("app", "one", Manifest(data=manifest, media_type=formats.MANIFEST))
        if stored:
            next(registry.folder.rglob(f"{formats.hex_of(layer['digest'])}/data")).write_bytes(
                stored
            )
        with unpacking(client, read_image(client, "app", "one"), Cache(tmp_path / "c")) as futures:
            (unpacked,) = map(result, futures)
        return (unpacked.folder / unpacked.split.members[0].source).read_text()

    return run


@pytest.mark.parametrize("pack", [bytes, gzip.compress, zstandard.compress])
def test_a_layer_is_unpacked_whatever_its_compression(fetch, pack):
    assert fetch(pack(PLAIN)) == "right"


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ({"blob": PLAIN, "stored": OTHER}, "sent other bytes"),
        # The same tar file, but not the blob that was named.
        ({"blob": gzip.compress(PLAIN, mtime=1), "stored": gzip.compress(PLAIN, mtime=2)}, "other"),
        ({"blob": OTHER}, "is not the one that the image's configuration names"),
        ({"blob": gzip.compress(PLAIN)[:-20]}, "cannot be read"),
        ({"blob": b"x" * 999, "plain": b"x" * 999}, "cannot be read"),
    ],
    ids=["changed", "repacked", "diff-id", "cut", "no-tar"],
)
def test_a_wrong_layer_is_refused_and_not_kept(fetch, tmp_path, case, message):
    with pytest.raises(CheckError, match=message):
        fetch(**case)
    assert not list(tmp_path.glob("c/v1/pulled/*")) + list(tmp_path.glob("c/v1/tmp/*"))


def test_an_interrupt_does_not_wait_for_a_stalled_download(fetch, monkeypatch):
    stalled = threading.Event()
    released = threading.Event()
    ended = []

    def stall(*_):
        stalled.set()
        ended.append(released.wait(30))
        yield b""

    def interrupt(_):
        stalled.wait(30)
        raise KeyboardInterrupt

    monkeypatch.setattr("buildtool.fetch.image_layers._Unpacker._plain", stall)
    monkeypatch.setattr("buildtool.fetch.image_layers._SECONDS_TO_STOP", 0)
    with pytest.raises(KeyboardInterrupt):
        fetch(PLAIN, result=interrupt)
    assert not ended
    released.set()
