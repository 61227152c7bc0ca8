import json
from pathlib import Path

import pytest

SMOKE = """
import argparse, json, pathlib, time
parser = argparse.ArgumentParser()
parser.add_argument("--steps", type=int)
parser.add_argument("--out", type=pathlib.Path)
parser.add_argument("--resume", action="store_true")
args = parser.parse_args()
args.out.mkdir(parents=True, exist_ok=True)
start = int((args.out / "step").read_text()) if args.resume else 0
for step in range(start + 1, args.steps + 1):
    print(json.dumps({"step": step, "loss": 9 * 0.9**step}))
(args.out / "step").write_text(str(args.steps))
"""
# The stand-in torch cannot compute, so these are all the checks that it can pass.
CHECKS = [f"--check={name}" for name in ("requirements", "imports", "smoke", "resume")]


def project(site, script=SMOKE, imports="[torch]"):
    recipe = f"imports: {imports}\nsmoke: {{script: smoke.py, resume: exact}}"
    site.project("app", recipe, {"smoke.py": script})


def statuses(entry):
    return {check["name"]: check["status"] for check in entry["checks"]}


def test_a_report_is_kept_for_the_very_image_and_claims_no_more_than_ran(site, engine, target):
    project(site)
    (entry,) = site.json("build", *CHECKS)
    assert (entry["id"], entry["digest"]) == (f"app:{target}", None)
    assert statuses(entry)["resume"] == "passed"
    assert statuses(entry)["matmul"] == statuses(entry)["driver"] == "not run"
    assert entry["level"] == "imports"
    folder = Path(entry["report"])
    report = json.loads((folder / "report.json").read_text())
    assert report["key"] == entry["key"] == engine.image(entry["image"]).key
    assert report["losses"]["run"][0] == [1, 8.1]
    assert "<svg" in (folder / "report.html").read_text()
    assert '"step": 30' in (folder / "logs/smoke.log").read_text()
    assert engine.require("ps", "--all", "--quiet", f"--filter=ancestor={entry['image']}") == ""


@pytest.mark.parametrize(
    ("old", "new", "check", "reason"),
    [
        ("9 * 0.9**step", "9.0", "smoke", "did not fall"),
        ("9 * 0.9**step", "float('nan')", "smoke", "nan"),
        ("if args.resume else", "if False else", "resume", "start"),
        ("args.out.mkdir", "time.sleep(600); args.out.mkdir", "smoke", "4 s"),
    ],
    ids=["flat", "nan", "starts-over", "hang"],
)
def test_a_bad_smoke_run_fails_the_build(site, old, new, check, reason):
    project(site, SMOKE.replace(old, new))
    (entry,) = site.json("build", *CHECKS, "--timeout", "4", code=1)
    (failed,) = (found for found in entry["checks"] if found["status"] == "failed")
    assert failed["name"] == check
    assert reason in failed["detail"].lower()


def test_a_broken_import_fails_and_shows_in_the_table(site):
    project(site, imports="[torch, absent]")
    result = site.run("build", "--check=requirements", "--check=imports", code=1)
    assert "No module named 'absent'" in result.stderr
    rows = [line.split() for line in result.stdout.splitlines()]
    assert ["imports", "failed"] in rows
    assert ["level", "static"] in rows


def test_a_required_gpu_is_not_waived(site, build):
    if Path("/dev/nvidiactl").exists():
        pytest.skip("this host has a GPU")
    project(site)
    build()
    error = site.error("validate", *CHECKS, "--check=driver", "--require", "gpu", code=1)
    assert "reached level imports, not the required gpu" in error
    assert "no GPU" in error


def test_validate_warns_of_an_image_that_is_behind_its_recipe(site, build):
    project(site)
    build()
    assert "has changed" not in site.run("validate", "--check=imports").stderr
    project(site, imports="[absent]")
    assert "has changed since" in site.run("validate", "--check=imports").stderr


def test_validate_neither_builds_nor_pulls(site, target):
    site.project("never")
    assert f"next: buildtool build never:{target}" in site.error("validate", code=3)
