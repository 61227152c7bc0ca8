"""Kubernetes: a Kubeflow TrainJob, whose results go to a folder on a volume claim."""

import base64
import io
import re
import tarfile
from pathlib import Path
from typing import Any

import yaml

from buildtool.build import settings
from buildtool.errors import InputError
from buildtool.launch.given import TOKENS, Mount
from buildtool.launch.job import Job
from buildtool.progress import say

_SNAPSHOT, _EARLIER = "/mnt/source/source.tar.gz", "/mnt/earlier-run"
# A ConfigMap holds a mebibyte.
_LARGEST_SNAPSHOT = 1_000_000
_GPU_RESOURCES = {"cuda": "nvidia.com/gpu", "rocm": "amd.com/gpu"}


class _Dumper(yaml.SafeDumper):
    """kubectl takes `3e-4`, `08` and `y` for numbers and booleans, and PyYAML does not."""

    def represent_str(self, data: str) -> yaml.ScalarNode:
        plain = len(data) > 1 and re.fullmatch(r"[A-Za-z/][\w./-]*", data)
        return self.represent_scalar("tag:yaml.org,2002:str", data, None if plain else '"')


_Dumper.add_representer(str, _Dumper.represent_str)


def _literal(text: str) -> str:
    """Kubernetes would fill in `$(NAME)`, and takes `$$` for `$`."""
    return text.replace("$", "$$")


def kubernetes_files(job: Job, snapshot: Path | None) -> dict[str, str]:
    spec, (stage,) = job.profile.spec, job.stages
    if not job.payload.pinned:
        raise InputError(
            "Kubernetes needs an image in a registry", next_step="give --registry or --image"
        )
    # Kubernetes starts a failed pod again by itself, which only this count stops.
    options = ["--log", f"--restarts={job.restarts if stage.task.checkpoint else 0}"]
    command = job.task_command(stage, options, job.resume_from and _EARLIER)
    variables = spec.env | ({"BUILDTOOL_SOURCE": _SNAPSHOT} if snapshot else {})
    env: list[Any] = [{"name": name, "value": _literal(text)} for name, text in variables.items()]
    env.append({"name": "NODE_NAME", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}})
    env += [
        {
            "name": n,
            "valueFrom": {"secretKeyRef": {"name": spec.secret, "key": n, "optional": True}},
        }
        for n in (TOKENS if spec.secret else ())
    ]
    limits = {_GPU_RESOURCES[job.cell.target.spec.backend]: stage.gpus, "cpu": spec.cpus}
    memory = {"memory": f"{spec.memory}i"} if spec.memory else {}
    metadata = {"name": job.name} | ({"namespace": spec.namespace} if spec.namespace else {})
    trainer = {
        "image": job.payload.pinned,
        # A command replaces the image's entry point.
        "command": [settings.ENTRYPOINT, *map(_literal, command)],
        "env": env,
        "numNodes": stage.nodes,
        "numProcPerNode": stage.processes,
        "resourcesPerNode": {"limits": {k: n for k, n in limits.items() if n} | memory},
    }
    train_job = {
        "apiVersion": "trainer.kubeflow.org/v1alpha1",
        "kind": "TrainJob",
        "metadata": metadata,
        "spec": {"runtimeRef": {"name": spec.runtime}, "trainer": trainer, **_patch(job, snapshot)},
    }
    documents = [*([_config_map(snapshot, dict(metadata))] if snapshot else []), train_job]
    return {"job.yaml": yaml.dump_all(documents, Dumper=_Dumper, sort_keys=False, width=10_000)}


def _on_claim(text: str, what: str) -> str:
    if ".." in text.split("/") or not re.search(r"[^/.]", text):
        raise InputError(
            f"{what}: `{text}` is not a folder on the volume claim",
            next_step="write its path from the claim's top, such as results/first",
        )
    return text.strip("/")


def _patch(job: Job, snapshot: Path | None) -> dict[str, Any]:
    spec, where = job.profile.spec, job.profile.document.where
    # The default of 64 MB is too small for NCCL and for data loaders.
    volumes: list[Any] = [{"name": "shm", "emptyDir": {"medium": "Memory"}}]
    mounts: list[Any] = [{"name": "shm", "mountPath": "/dev/shm"}]
    folders = [(f"{_on_claim(spec.results, where('results'))}/{job.name}", "/workspace", False)]
    if spec.data:
        folders.append((_on_claim(spec.data, where("data")), "/workspace/data", False))
    if job.resume_from and not spec.data:
        folders.append(
            (_on_claim(f"{job.resume_from}/data", "--resume-from"), "/workspace/data", False)
        )
    if job.resume_from:
        folders.append((_on_claim(job.resume_from, "--resume-from"), _EARLIER, True))
    for index, text in enumerate(spec.mounts):
        mount = Mount.parse(text, where("mounts", index), Path("/"))
        folders.append(
            (_on_claim(str(mount.source), where("mounts")), mount.target, mount.read_only)
        )
    if spec.claim:
        volumes.append({"name": "claim", "persistentVolumeClaim": {"claimName": spec.claim}})
        mounts += [
            {"name": "claim", "subPath": folder, "mountPath": target, "readOnly": read_only}
            for folder, target, read_only in folders
        ]
    elif len(folders) > 1:
        raise job.profile.lacks("claim", "the job's folders are on that volume claim")
    else:
        say("warning: the profile names no `claim`, so the results are lost with the pods")
    if snapshot:
        volumes.append({"name": "source", "configMap": {"name": job.name}})
        mounts.append({"name": "source", "mountPath": _SNAPSHOT.rpartition("/")[0]})
    pod = {"volumes": volumes, "containers": [{"name": "node", "volumeMounts": mounts}]}
    if spec.trainer == "2.1":
        return {"podTemplateOverrides": [{"targetJobs": [{"name": "node"}], "spec": pod}]}
    jobs = [{"name": "node", "template": {"spec": {"template": {"spec": pod}}}}]
    runtime = {"template": {"spec": {"replicatedJobs": jobs}}}
    return {"runtimePatches": [{"manager": "buildtool", "trainingRuntimeSpec": runtime}]}


def _config_map(snapshot: Path, metadata: dict[str, str]) -> dict[str, Any]:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        archive.add(snapshot, arcname=".")
    if packed.tell() > _LARGEST_SNAPSHOT:
        raise InputError(
            "--source: the snapshot is larger than the 1 MB that a ConfigMap holds",
            next_step="have git ignore the large files, or build and push an image with --source",
        )
    data = {_SNAPSHOT.rpartition("/")[2]: base64.b64encode(packed.getvalue()).decode()}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "binaryData": data}
