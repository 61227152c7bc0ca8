"""Run a recipe's scripts as an image would, where they need only the standard library."""

import os
import subprocess
import sys
from pathlib import Path

from buildtool.config.workspace import load_workspace

ROOT = Path(__file__).parents[2]


def cells(project):
    return {c.target.name: c for c in load_workspace(ROOT).cells if c.project == project}


def run_script(project, script, *arguments, cwd, env=None):
    command = [sys.executable, "-B", ROOT / "images" / project / script, *map(str, arguments)]
    environment = os.environ | {"no_proxy": "127.0.0.1"} | (env or {})
    return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)


def run_task(project, name, *arguments, cwd, env=None):
    """Run the recipe's own command line, with the user's arguments appended."""
    script, *own = cells(project)["cuda12.8"].tasks[name].command
    relative = Path(script).relative_to("/opt/project/scripts")
    return run_script(project, relative, *own, *arguments, cwd=cwd, env=env)
