import bz2
import gzip
import io
import json
import lzma
import os
import random
import tarfile

import pytest
import zstandard
from click.testing import CliRunner

from buildtool.cli import cli

LOG = b"step 1\n[rank1]: RuntimeError: CUDA out of memory.\n"
PACKERS = {
    "plain": bytes,
    "gz": gzip.compress,
    "zst": zstandard.compress,
    "zst frames": lambda data: zstandard.compress(data[:9]) + zstandard.compress(data[9:]),
    "xz": lzma.compress,
    "bz2": bz2.compress,
}
RESULTS = {
    "checkpoints/latest": b"PK\x03\x04 No space left on device",
    "logs/0.log": b"[Rank 0] Watchdog caught collective operation timeout",
    "logs/1.log": LOG,
    "logs/2.log.gz": gzip.compress(LOG.replace(b"rank1", b"rank2")),
    "source/train.py": b"raise RuntimeError('Weights only load failed')",
}


def tar(files):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


def places(document):
    return [(f["kind"], f["file"], f["line"], f["ranks"]) for f in document["findings"]]


@pytest.mark.parametrize("packer", PACKERS)
def test_a_file_is_known_by_its_content(site, packer):
    (site.root / "job").write_bytes(PACKERS[packer](LOG))
    assert places(site.json("explain", "job")) == [("gpu-out-of-memory", "job", 2, [1])]


@pytest.mark.parametrize("packer", PACKERS)
def test_an_export_on_standard_input(site, packer):
    result = CliRunner().invoke(cli, ["explain", "-", "--json"], PACKERS[packer](tar(RESULTS)))
    assert places(json.loads(result.stdout)) == [
        ("gpu-out-of-memory", "standard input/logs/1.log", 2, [1, 2])
    ]


def test_a_results_folder_without_its_source_checkpoints_and_pipes(site):
    for name, data in RESULTS.items():
        (site.root / "run" / name).parent.mkdir(parents=True, exist_ok=True)
        (site.root / "run" / name).write_bytes(data)
    os.mkfifo(site.root / "run/pipe")
    assert places(site.json("explain", "run")) == [
        ("gpu-out-of-memory", "run/logs/1.log", 2, [1, 2])
    ]
    text = site.run("explain", "run").stdout
    assert text.startswith("gpu-out-of-memory: The GPU ran out of memory.\n  run/logs/1.log:2,")
    assert "\n  fix: Lower the batch size" in text


@pytest.mark.parametrize("text", ["", "ValueError: the answer is 41\n"])
def test_it_says_when_it_knows_nothing(site, text):
    (site.root / "job").write_text(text)
    assert site.json("explain", "job") == {"findings": []}
    assert site.run("explain", "job").stdout.startswith("no known cause of failure")


@pytest.mark.parametrize("pack", [gzip.compress, lambda data: tar({"a.log": data})])
def test_what_a_cut_file_holds_still_counts(site, pack):
    whole = pack(LOG + random.Random(0).randbytes(600_000).hex().encode())
    (site.root / "job").write_bytes(whole[: len(whole) // 2])
    result = site.run("explain", "job")
    assert result.stdout.startswith("gpu-out-of-memory")
    assert "is damaged or cut short" in result.stderr


@pytest.mark.parametrize(
    ("data", "said"),
    [
        (None, "job: No such file"),
        (b"\x1f\x8b\x08 this is not gzip at all", "job is damaged"),
        (b"\x28\xb5\x2f\xfd" + b"\xff" * 40, "job is damaged"),
        (b"PK\x03\x04 a zip file", "job holds no log"),
        (random.Random(1).randbytes(4000), "job holds no log"),
        (tar({"train.py": LOG}), "job holds no log"),
    ],
    ids=["absent", "gz", "zst", "zip", "noise", "tar"],
)
def test_what_is_no_log_is_bad_input(site, data, said):
    if data:
        (site.root / "job").write_bytes(data)
    assert site.error("explain", "job", code=2).startswith(f"error: {said}")
