import re

import pytest

from tests.support.tools import ROOT, run_tool, tool
from tests.support.workflows import WORKFLOWS, Actions, load


def test_actionlint_and_zizmor_pass():
    files = sorted(WORKFLOWS.iterdir())
    assert run_tool("actionlint", f"-shellcheck={tool('shellcheck')}", *files, cwd=ROOT) == ""
    assert "No findings" in run_tool("zizmor", "--offline", "--pedantic", *files)


def test_actions_are_pinned_by_commit():
    used = [m for f in WORKFLOWS.iterdir() for m in re.findall(r"uses: (\w\S+)", f.read_text())]
    assert used
    assert [name for name in used if not re.search("@[0-9a-f]{40}$", name)] == []


@pytest.mark.parametrize("event", ["pull_request", "pull_request_target", "workflow_run"])
def test_an_event_that_a_fork_can_cause_runs_no_job(tmp_path, event):
    actions = Actions(tmp_path, event)
    actions.call("images.yml", {"tool": ".", "gpu-runners": "*=gpu"})
    actions.call("cell.yml", dict.fromkeys(load("cell.yml")["on"]["workflow_call"]["inputs"], "x"))
    assert actions.ran == []


def test_pull_requests_get_a_hosted_runner_and_no_secret():
    (name,) = (file.name for file in WORKFLOWS.iterdir() if "pull_request" in load(file.name)["on"])
    workflow = load(name)
    assert workflow["permissions"] == {"contents": "read"}
    assert {job["runs-on"] for job in workflow["jobs"].values()} == {"ubuntu-24.04"}
    assert "secrets" not in (WORKFLOWS / name).read_text()
