import ast
import runpy
from pathlib import Path

import pytest

from tests.projects import standins
from tests.projects.recipe_scripts import ROOT, cells, run_task

FINETUNE = runpy.run_path(str(ROOT / "images/arc24/finetune.py"))
DATA = ["--train_datasets", "tasks.json", "v1", "--val_dataset", "tasks.json", "v1"]


@pytest.fixture(autouse=True)
def tasks(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WORLD_SIZE", "8")
    Path("tasks.json").write_text("{}")


def save(step, state):
    folder = Path(f"out/checkpoint-{step}")
    folder.mkdir(parents=True)
    if state is not None:
        (folder / "trainer_state.json").write_text(state)


def received(*given):
    """What the stand-in's own parser makes of the task's command line."""
    task = cells("arc24")["cuda12.8"].tasks["finetune"]
    arguments = FINETUNE["script_arguments"]([*task.command[1:], "--output_dir=out", *given])
    text = standins.ARC24_SCRIPT
    scope = {}
    exec("import argparse\n" + text[text.index("parser =") : text.index("options =")], scope)
    return scope["parser"].parse_args(arguments)


def test_flash_attn_is_a_default_part_only_where_it_is_prebuilt():
    found = cells("arc24")
    with_it = {name for name, cell in found.items() if "flash-attn" in cell.chosen}
    assert with_it == {"cuda12.1", "cuda12.6", "cuda12.8"}
    assert not any(cell.core.kernels or cell.excluded for cell in found.values())


def test_the_batch_is_divided_by_the_real_number_of_ranks():
    options = received(*DATA)
    assert (options.n_gpus, options.device_map, options.report_to) == (8, "None", "tensorboard")


def test_the_users_arguments_replace_the_defaults():
    options = received(*DATA, "--report_to", "wandb", "--model_path", "mine")
    assert options.train_datasets == [["tasks.json", "v1"]]
    assert (options.report_to, options.model_path, options.output_dir) == ("wandb", "mine", "out")


def test_a_checkpoint_cut_short_by_a_kill_is_passed_over():
    save(50, '{"global_step": 50}')
    save(100, '{"global_step": 100}')
    save(150, '{"global_st')
    save(200, None)
    assert FINETUNE["newest_checkpoint"]("out") == "out/checkpoint-100"
    assert received(*DATA).resume_from_checkpoint


def test_a_run_with_only_a_broken_checkpoint_starts_over():
    save(50, None)
    assert not received(*DATA).resume_from_checkpoint


def test_a_missing_task_file_is_named(tmp_path):
    result = run_task("arc24", "finetune", *DATA, "--val_dataset", "gone.json", "v1", cwd=tmp_path)
    assert result.returncode == 2
    assert "there is no task file gone.json" in result.stderr


def test_the_stand_in_has_the_script_where_the_task_looks(tmp_path):
    script = standins.write("arc24", tmp_path / "src") / FINETUNE["SCRIPT"]
    imports = [node for node in ast.parse(script.read_text()).body if hasattr(node, "module")]
    assert {"trl", "peft", "transformers"} <= {node.module for node in imports}
    assert (
        "run this in /opt/project/src" in run_task("arc24", "finetune", *DATA, cwd=tmp_path).stderr
    )
