"""Strong Compute's ISC: a TOML file for `isc train`, which runs it in the same container."""

import json
import shlex

from buildtool.errors import InputError
from buildtool.launch.job import Job

_MOST_GPUS = 72


def isc_files(job: Job) -> dict[str, str]:
    spec, (stage,) = job.profile.spec, job.stages
    if job.payload.pinned or job.payload.file:
        raise InputError(
            "the ISC runs the container that you submit from, and takes no --image",
            next_step="import the image in its console",
        )
    if spec.isc_project_id is None:
        raise job.profile.lacks("isc_project_id", "every experiment belongs to a project")
    if not 1 <= (gpus := stage.nodes * stage.gpus) <= _MOST_GPUS:
        raise InputError(
            f"an experiment has 1 to {_MOST_GPUS} GPUs, not {gpus}",
            next_step="change --nodes or --gpus",
        )
    options = ["--log", f"--restarts={job.restarts}"] if stage.task.checkpoint else ["--log"]
    options += [f"--data={job.data}"] if job.data else []
    options.append("--gpus=1")
    # The ISC spreads the GPUs over its nodes itself, and says in N_PROC how many are on each.
    task = job.task_command(stage, options, str(job.earlier or ""), sized=False)
    variables = spec.env | ({"BUILDTOOL_SOURCE": str(job.folder / "source")} if job.source else {})
    words = shlex.join([*(f"{name}={value}" for name, value in variables.items()), *task])
    values = {
        "isc_project_id": spec.isc_project_id,
        "experiment_name": job.name,
        "gpus": gpus,
        "compute_mode": spec.compute_mode,
        "dataset_id_list": spec.datasets,
        "burst_shape_priority_list": spec.burst_shapes,
        "command": f'env BUILDTOOL_WORKSPACE="$OUTPUT_PATH" {words}',
    }
    # JSON's strings and lists are TOML's too, but for this one character.
    texts = {k: json.dumps(v, ensure_ascii=False) for k, v in values.items() if v}
    return {"job.isc": "".join(f"{k} = {v}\n" for k, v in texts.items()).replace("\x7f", "\\u007f")}
