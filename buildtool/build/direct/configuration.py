"""The configuration that the Dockerfiles' ENV, WORKDIR, ENTRYPOINT, CMD and LABEL lines give."""

from collections.abc import Mapping
from typing import Any

from buildtool.build import settings
from buildtool.config.cell import Cell
from buildtool.fetch.records import Record


def image_settings(cell: Cell, system: Record, labels: Mapping[str, str]) -> dict[str, Any]:
    values = {"PATH": settings.DEFAULT_PATH}
    values |= dict(entry.partition("=")[::2] for entry in system.facts["env"])
    environment = settings.environment(cell)
    for name, folders in environment.prepend.items():
        values[name] = ":".join(filter(None, [folders, values.get(name)]))
    values |= environment.values
    return {
        "Env": [f"{name}={value}" for name, value in values.items()],
        "WorkingDir": settings.workdir(cell),
        "Entrypoint": [settings.ENTRYPOINT],
        "Cmd": ["bash"],
        "Labels": {
            **system.facts["labels"],
            **settings.base_labels(cell.target),
            **settings.cell_labels(cell),
            **labels,
        },
    }
