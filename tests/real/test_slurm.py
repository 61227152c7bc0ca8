import json
import os
import signal
from pathlib import Path

from tests.real.conftest import CELL, TINY, buildtool, losses
from tests.real.slurm import ask, private_slurm, wait_for
from tests.support.tools import run_tool, tool

PROFILE = """
data: data
container_options: [--no-privs]
env: {BUILDTOOL_RESTART_PAUSE: 1, GLOO_SOCKET_IFNAME: lo}
"""


def workers_of(job):
    """The job's training processes, by the variables that Slurm and torchrun have given them."""
    marks = {f"SLURM_JOB_ID={job}".encode(), b"LOCAL_WORLD_SIZE=2"}
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if marks <= {*(process / "environ").read_bytes().split(b"\0")}:
                yield int(process.name)
        except OSError:
            continue


def test_a_killed_job_restarts_and_ends_on_the_same_loss(folder, registry, monkeypatch):
    tool("apptainer")
    (folder / "cluster.yaml").write_text(f"{PROFILE}registry: {registry.address}")
    pushed = buildtool(
        "build", CELL, "--builder=direct", "--no-validate", "--json", "--push", registry.address
    )
    assert "PASS" in run_tool("crane", "validate", "--remote", json.loads(pushed)[0]["remote"])
    monkeypatch.setenv("APPTAINER_DISABLE_CACHE", "true")
    options = ("--on=slurm", "--gpus=0", "--processes=2", "--submit", "--json")
    training = ("--", *TINY, "--steps=60", "--save-every=10", "--keep=9")

    def finish(job, log):
        wait_for(lambda: not ask("squeue", "--noheader"), 1800)
        assert "JobState=COMPLETED" in ask("scontrol", "show", "job", job["submitted"][-1]), (
            log.read_text()
        )
        return log.read_text()

    with private_slurm(folder / "slurm", monkeypatch):
        job = json.loads(
            buildtool("launch", CELL, "tokenize data/text.txt", "train", *options, *training)
        )
        log, out = Path(job["folder"], "logs/2-train.log"), Path(job["folder"], "out/olmo")
        wait_for(
            lambda: (
                (log.exists() and 25 in losses(log.read_text())) or not ask("squeue", "--noheader")
            ),
            3600,
        )
        workers = list(workers_of(job["submitted"][-1]))
        assert len(workers) >= 2, [path.read_text()[-3000:] for path in log.parent.glob("*.log")]
        for worker in workers:
            os.kill(worker, signal.SIGKILL)
        (out / "step55-unsharded").mkdir()
        (out / "step55-unsharded/model.pt").write_text("half")
        broken = finish(job, log)
        again = json.loads(
            buildtool("launch", CELL, "train", "--preflight=off", *options, *training)
        )
        whole = finish(again, Path(again["folder"], "logs/1-train.log"))

    print(*(line for line in broken.splitlines() if line.startswith("buildtool")), sep="\n")
    print("final losses:", losses(broken)[60], losses(whole)[60])
    assert "passed over the half-written checkpoint" in broken
    assert "restart 1 of 3" in broken
    assert broken.count('"step": 1,') == 1
    assert losses(broken)[60] == losses(whole)[60]
    assert len(list(folder.glob("results/images/*.sif"))) == 1
