"""A one-node Slurm of our own, from Debian's packages, that listens on loopback alone."""

import os
import subprocess
import time
from contextlib import ExitStack, contextmanager

from tests.support.index import closed_port
from tests.support.tools import tool

SETTINGS = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmctldPort={controller}
SlurmdPort={node}
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket,cred_expire=5
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/controller.pid
SlurmdPidFile={folder}/node.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=1,batch_sched_delay=0
NodeName={host} NodeAddr=127.0.0.1 CPUs=2
PartitionName=main Nodes=ALL Default=YES
"""


def wait_for(condition, seconds):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.2)
    return result


def ask(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout.strip()


@contextmanager
def private_slurm(folder, monkeypatch):
    (folder / "state").mkdir(parents=True)
    (folder / "key").write_bytes(os.urandom(64))
    (folder / "key").chmod(0o600)
    ports = {"controller": closed_port(), "node": closed_port()}
    text = SETTINGS.format(folder=folder, host=os.uname().nodename, **ports)
    (folder / "slurm.conf").write_text(text)
    monkeypatch.setenv("SLURM_CONF", str(folder / "slurm.conf"))
    files = {
        "socket": "munge.socket",
        "key-file": "key",
        "pid-file": "munge.pid",
        "seed-file": "seed",
    }
    munge = [
        tool("munged"),
        "--foreground",
        "--force",
        *(f"--{k}={folder / v}" for k, v in files.items()),
    ]
    with ExitStack() as stack, (folder / "log").open("w") as log:
        for command in (munge, [tool("slurmctld"), "-D"], [tool("slurmd"), "-D"]):
            daemon = stack.enter_context(subprocess.Popen(command, stdout=log, stderr=log))
            stack.callback(daemon.terminate)
            wait_for((folder / "munge.socket").exists, 10)
        stack.callback(ask, "scancel", "--user=root")
        wait_for(lambda: ask("sinfo", "--noheader", "--format=%T") == "idle", 60)
        yield
