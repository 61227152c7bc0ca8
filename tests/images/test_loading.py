"""A large image goes into the engine in parts, which begin while its layers are written."""

import random
import threading

import pytest

from buildtool.build import prepare
from buildtool.build.direct import trees
from buildtool.clients.engine import loading, parts
from buildtool.clients.engine.parts import PartSender
from buildtool.core.os_errors import disk_full
from buildtool.errors import CheckError, HostError

BUILD = ("build", "app", "--builder=direct", "--no-validate")


@pytest.fixture(autouse=True)
def project(site, new_cache, monkeypatch):
    monkeypatch.setattr(parts, "PART_BYTES", 50_000)
    for name in ("first", "second"):
        site.wheel(name, "1.0", files={f"{name}.py": f"# {random.randbytes(50_000).hex()}"})
    site.project("app", "requirements: [first, second]")


@pytest.fixture
def sent(monkeypatch):
    """The names and the layers of what has reached the engine. `arrived` is set at the first."""

    class Sent(list):
        arrived = threading.Event()

    found = Sent()
    send = PartSender._send

    def record(self, part, earlier):
        send(self, part, earlier)
        found.append((part.name, [layer.path for layer in part.present]))
        found.arrived.set()

    monkeypatch.setattr(PartSender, "_send", record)
    return found


def names_in(engine):
    return engine.require("images", "--format={{.Repository}}:{{.Tag}}").split()


def test_loading_overlaps_writing_and_sends_each_layer_once(
    site, engine, inside, sent, monkeypatch
):
    write = trees.overlay_layer

    def write_late(*arguments):
        assert sent.arrived.wait(120), "nothing was loaded before the last layer was written"
        return write(*arguments)

    monkeypatch.setattr(trees, "overlay_layer", write_late)
    (entry,) = site.json(*BUILD)
    assert inside(entry["image"], "python", "-c", "import first, second; print(1)") == "1\n"
    *part_names, last = (name for name, _ in sent)
    assert last == entry["image"]
    assert len(part_names) >= 2
    assert not set(part_names) & set(names_in(engine))
    layers = [layer for _, some in sent for layer in some]
    assert len(layers) == len(set(layers))


@pytest.mark.slow
def test_an_image_from_parts_can_be_saved(site, engine, sent):
    # An image that lacked a layer's file could run, and yet not be saved.
    (entry,) = site.json(*BUILD)
    assert len(sent) >= 3
    engine.require("save", "--output", site.folder / "saved.tar", entry["image"])
    assert (site.folder / "saved.tar").stat().st_size > 100_000_000


def test_a_failed_audit_leaves_no_part_and_the_old_image(site, engine, sent, monkeypatch):
    def fail(*_):
        assert sent.arrived.wait(120)
        raise CheckError("the audit failed", next_step="nothing")

    site.project("app", "")
    old = engine.image(site.json(*BUILD)[0]["image"])
    sent.clear()
    sent.arrived.clear()
    site.project("app", "requirements: [first, second]")
    site.run("lock")
    monkeypatch.setattr(prepare, "audit_for_build", fail)
    assert "the audit failed" in site.error(*BUILD, code=1)
    assert not {name for name, _ in sent} & set(names_in(engine))
    assert engine.image(old.name) == old


def test_nothing_is_sent_to_an_engine_without_room(site, sent, monkeypatch):
    def refuse(need):
        raise disk_full(need[0], "1 MB needed")

    monkeypatch.setattr(loading, "require_space", refuse)
    assert "1 MB needed" in site.error(*BUILD, code=3)
    assert sent == []


def test_a_part_that_the_engine_refuses_is_sent_again(site, inside, monkeypatch):
    send = PartSender._send
    refusals = [HostError("the engine is restarting", next_step="wait")]

    def refuse_once(self, part, earlier):
        if refusals and not earlier:
            raise refusals.pop()
        send(self, part, earlier)

    monkeypatch.setattr(PartSender, "_send", refuse_once)
    (entry,) = site.json(*BUILD)
    assert refusals == []
    assert inside(entry["image"], "python", "-c", "import first, second; print(1)") == "1\n"
