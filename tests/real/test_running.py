import json
import subprocess
import sys
import uuid
from pathlib import Path

import httpx
import yaml

from tests.real.conftest import CELL, TINY, buildtool, losses
from tests.real.slurm import wait_for
from tests.support.index import closed_port

# Sends one cell to a kernel as the browser does. The image has a websocket client, and we do not.
RUN_CELL = """
import json, sys, websocket
socket = websocket.create_connection(sys.argv[1], timeout=300)
header = {"msg_id": "1", "msg_type": "execute_request", "session": "1", "version": "5.3"}
content = {"code": "import olmo.version; print(olmo.version.VERSION)", "silent": False}
request = {"header": header, "parent_header": {}, "metadata": {}, "content": content}
socket.send(json.dumps(request | {"channel": "shell"}))
while (message := json.loads(socket.recv()))["msg_type"] != "error":
    if message["content"].get("name") == "stdout":
        break
print(message["content"].get("text", message), end="")
"""


def test_with_no_engine_olmo_installs_and_trains(folder, monkeypatch):
    monkeypatch.setenv("BUILDTOOL_ENGINE", "absent-engine")
    checks = ("--check=requirements", "--check=imports", "--check=smoke")
    entry = json.loads(buildtool("install", CELL, "--into=env", *checks, "--json"))
    assert sum(check["status"] == "passed" for check in entry["checks"]) == 3
    buildtool("run", CELL, "tokenize", "--", folder / "data/text.txt")
    run = losses(buildtool("run", CELL, "train", "--", *TINY, "--steps=20"))
    print(run[1], run[20])
    assert run[20] < run[1]


def test_two_containers_train_together_through_the_generated_rendezvous(folder, engine, image):
    buildtool("run", CELL, "tokenize", "--data=data", "--network=none", "--", "data/text.txt")
    pinned = f"--image=registry.example/olmo@sha256:{'0' * 64}"
    words = ("--on=kubernetes", pinned, "--nodes=2", "--gpus=0", "--json")
    job = json.loads(buildtool("launch", CELL, "train", *words, "--", *TINY, "--steps=10"))
    program, *command = yaml.safe_load(Path(job["files"][0]).read_text())["spec"]["trainer"][
        "command"
    ]
    name = f"node-{uuid.uuid4().hex[:8]}"

    def start(rank, *network):
        # What Kubeflow's Trainer sets in each pod.
        given = {"NNODES": 2, "NODE_RANK": rank, "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": 29500}
        options = [f"--env=PET_{key}={value}" for key, value in given.items()]
        options += [
            f"--volume={folder}/workspace:/workspace",
            f"--volume={folder}/data:/workspace/data",
        ]
        options += ["--shm-size=1g", "--env=GLOO_SOCKET_IFNAME=lo", f"--env=NODE_NAME=node-{rank}"]
        run = [engine.program, "run", "--rm", f"--name={name}-{rank}", f"--entrypoint={program}"]
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen([*run, *options, *network, image, *command], **output)

    first = start(0, "--network=none", "--hostname=localhost")
    try:
        wait_for(lambda: name in engine.require("ps", "--format={{.Names}}"), 60)
        # They share a loopback device and nothing else.
        second = start(1, f"--network=container:{name}-0")
        output, other = first.communicate(timeout=900)[0], second.communicate(timeout=60)[0]
    finally:
        engine.call("rm", "--force", f"{name}-0", f"{name}-1")
    assert (first.returncode, second.returncode) == (0, 0), output[-3000:] + other[-3000:]
    print(next(line for line in output.splitlines() if "all-reduce across 2 nodes: gloo" in line))
    assert (sorted(losses(output)), losses(other)) == (list(range(1, 11)), {})


def test_jupyter_runs_a_cell_that_imports_olmo(folder, engine, image):
    port, log = closed_port(), folder / "log"
    command = [sys.executable, "-m", "buildtool", "run", CELL, "--jupyter", f"--port={port}"]
    with log.open("w") as output:
        server = subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=output)
    try:
        wait_for(lambda: "is running at" in log.read_text(), 300)
        token = log.read_text().partition("?token=")[2].split()[0]
        address = f"127.0.0.1:{port}/api/kernels"
        assert httpx.post(f"http://{address}", trust_env=False).status_code == 403
        kernel = httpx.post(f"http://{address}?token={token}", trust_env=False, timeout=120).json()
        channel = f"ws://{address}/{kernel['id']}/channels?token={token}"
        client = ("run", "--rm", "--network=host", image, "python", "-c", RUN_CELL, channel)
        assert engine.require(*client) == "0.6.0\n"
    finally:
        server.terminate()
    assert server.wait(60) == 0
