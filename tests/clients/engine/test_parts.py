import threading

import pytest

from buildtool.clients.engine import parts
from buildtool.clients.engine.loading import loading_ahead
from buildtool.clients.engine.parts import PartSender, PlainLayer
from buildtool.core.cache import Cache
from buildtool.errors import CheckError


class StuckEngine:
    """Takes an archive, and does not answer until it is released."""

    kind = "docker"

    def __init__(self):
        self.received = threading.Event()
        self.released = threading.Event()
        self.answered = False
        self.commands = []

    def load(self, archive):
        list(archive)
        self.received.set()
        self.released.wait(20)
        self.answered = True

    def call(self, *words):
        self.commands.append(words)

    def require(self, *_):
        return ""


def layers(read=lambda: [bytes(512)]):
    return [PlainLayer(diff_id=f"sha256:{digit * 64}", size=512, read=read) for digit in "12"]


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(parts, "PART_BYTES", 1)
    monkeypatch.setattr(parts, "_SECONDS_TO_STOP", 0)


def test_an_interrupt_does_not_wait_for_the_daemon_and_removes_the_parts(tmp_path):
    engine = StuckEngine()

    def interrupted():
        with PartSender(engine, "a:b", "linux/amd64", Cache(tmp_path)) as sender:
            for layer in layers():
                sender.add(layer, is_in_engine=False)
            assert engine.received.wait(20)
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert not engine.answered
    engine.released.set()
    ((verb, name),) = engine.commands
    assert verb == "rmi"
    assert name.endswith("-part-0")


def test_a_damaged_layer_is_reported_in_place_of_what_follows_from_it(tmp_path):
    def damaged():
        raise CheckError("the layer was damaged", next_step="build again")

    def build():
        arguments = ("a:b", "linux/amd64", layers(damaged), Cache(tmp_path))
        with loading_ahead(StuckEngine(), *arguments) as wait:
            with pytest.raises(CheckError):
                wait()
            raise FileNotFoundError

    with pytest.raises(CheckError, match="was damaged"):
        build()
