import hashlib
import json
import runpy
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import ModuleType

import pytest
import zstandard

from tests.projects.recipe_scripts import ROOT, cells, run_script, run_task

RECIPE = ROOT / "images/nemo"
RUNS = runpy.run_path(str(RECIPE / "runs.py"))
WORDS = b"[PAD]\n[UNK]\nword\n"
DIGEST = hashlib.sha256(WORDS).hexdigest()
# Stands in for the one module that imports NeMo.
TRAINING = """
import json, sys, types
def train(options, checkpoint):
    print(json.dumps({**vars(options), "checkpoint": checkpoint}, default=str))
sys.modules["training"] = types.SimpleNamespace(train=train)
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


class Files(SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.path != "/short.jsonl":
            return super().do_GET()
        self.send_response(200)
        self.send_header("Content-Length", "100")
        self.end_headers()
        self.wfile.write(b"x" * 40)

    def log_message(self, *_):
        pass


@pytest.fixture
def site(tmp_path):
    served = tmp_path / "served"
    served.mkdir()
    for name in ("08.jsonl", "09.jsonl", "10.jsonl"):
        (served / name).write_text(name)
    (served / "vocab.txt").write_bytes(WORDS)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Files, directory=served)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def download(*addresses):
    return run_task("nemo", "download", *addresses, "--out=raw", cwd=".")


def downloaded():
    return {file.name: file.read_bytes() for file in Path().glob("raw/*")}


def test_a_range_of_shards_and_a_vocabulary_are_downloaded(site):
    result = download(site + "/{08..10}.jsonl", f"{site}/vocab.txt#sha256={DIGEST}")
    assert result.returncode == 0, result.stderr
    shards = {name: name.encode() for name in ("08.jsonl", "09.jsonl", "10.jsonl")}
    assert downloaded() == shards | {"vocab.txt": WORDS}


def test_a_file_is_kept_unless_its_hash_is_wrong(site):
    Path("raw").mkdir()
    Path("raw/08.jsonl").write_text("mine")
    Path("raw/vocab.txt").write_text("damaged")
    download(f"{site}/08.jsonl", f"{site}/vocab.txt#sha256={DIGEST}")
    assert downloaded() == {"08.jsonl": b"mine", "vocab.txt": WORDS}


@pytest.mark.parametrize(
    ("paths", "message"),
    [
        (["/short.jsonl"], "60 bytes early"),
        (["/absent.jsonl?token=secret"], "404"),
        (["/vocab.txt#sha256=" + "0" * 64], f"its sha256 is {DIGEST}"),
        (["/vocab.txt#md5=00"], "needs sha256="),
        (["/08.jsonl", "/other/08.jsonl"], "both be saved as 08.jsonl"),
        (["/{3..1}.jsonl"], "is empty"),
        (["/"], "not the http(s) address of a file"),
    ],
)
def test_a_failed_download_says_why_and_leaves_nothing(site, paths, message):
    result = download(*(site + path for path in paths))
    assert (result.returncode, downloaded()) == (1, {})
    assert message in result.stderr
    assert "secret" not in result.stderr


@pytest.fixture
def prepare(monkeypatch):
    for name in ("runs", "vocabulary"):
        module = ModuleType(name)
        vars(module).update(runpy.run_path(str(RECIPE / f"{name}.py")))
        monkeypatch.setitem(sys.modules, name, module)
    return runpy.run_path(str(RECIPE / "prepare.py"))


def texts(prepare):
    return list(prepare["read_texts"](prepare["find_shards"]([Path()]), "text"))


def test_plain_and_compressed_shards_are_read_in_order(prepare):
    Path("0.jsonl").write_text('{"text": "a"}\n\n{"text": "\\ud800"}\n')
    frames = [b'{"text": "b"}\n{"te', b'xt": "c"}']
    Path("1.jsonl.zst").write_bytes(b"".join(map(zstandard.compress, frames)))
    Path("vocab.json").write_text("{}")
    assert texts(prepare) == ["a", "?", "b", "c"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("0.jsonl", b'{"text": "a"}\n{"body": "b"}\n', "0.jsonl:2 is not a JSON object"),
        ("0.jsonl", b"[1]", "0.jsonl:1 is not a JSON object"),
        ("0.jsonl.zst", zstandard.compress(b'{"text": "a"}\n' * 99)[:-3], "cut short"),
        ("0.jsonl.zst", b"<html>not found</html>", "is damaged"),
        ("0.txt", b"text", "no .jsonl or .jsonl.zst file"),
    ],
    ids=["key", "list", "short", "damaged", "none"],
)
def test_a_bad_shard_is_named(prepare, name, content, message):
    Path(name).write_bytes(content)
    with pytest.raises(SystemExit, match=message):
        texts(prepare)


def test_sentences_are_split_with_or_without_spaces(prepare):
    found = prepare["split_sentences"]("It is 3.5 m. Really?\n\nTitle\n船だ。港だ。")
    assert found == ["It is 3.5 m.", "Really?", "Title", "船だ。", "港だ。"]


def write_data(model="gpt", documents=400):
    Path("vocab.txt").write_bytes(WORDS)
    Path("data.bin").touch()
    Path("data.idx").touch()
    record = {"model": model, "vocabulary": "vocab.txt", "vocabulary_sha256": DIGEST}
    Path("data.json").write_text(json.dumps(record | {"documents": documents, "tokens": 9}))


def pretrain(*arguments, task="pretrain-gpt-tiny", ranks=4):
    Path("sitecustomize.py").write_text(TRAINING)
    env = {"WORLD_SIZE": str(ranks), "PYTHONPATH": str(Path.cwd())}
    return run_task("nemo", task, "--data=data", "--out=out", *arguments, cwd=".", env=env)


def save(step, settings, keep=9):
    checkpoint = Path(f"out/checkpoints/step-{step}")
    checkpoint.mkdir(parents=True)
    RUNS["complete"](checkpoint, settings | {"step": step}, keep)


@pytest.fixture
def settings():
    write_data()
    return json.loads(pretrain().stdout)


@pytest.mark.parametrize("name", ["gpt-tiny", "gpt-126m", "gpt-5b", "t5", "mt5", "bert"])
def test_each_task_is_accepted_on_eight_gpus_and_saves_where_it_says(name):
    model = name.split("-")[0]
    write_data(model)
    options = json.loads(pretrain(task=f"pretrain-{name}", ranks=8).stdout)
    checkpoint = cells("nemo")["cuda12.8"].tasks[f"pretrain-{name}"].checkpoint
    assert checkpoint.glob == f"/workspace/out/{model}-{options['size']}/checkpoints/step-*"
    assert checkpoint.complete_when == RUNS["RECORD"]


def test_resuming_takes_the_newest_complete_checkpoint(settings):
    save(9, settings)
    save(10, settings)
    Path("out/checkpoints/step-11/weights").mkdir(parents=True)
    result = pretrain("--resume", "--micro-batch=2", ranks=8)
    assert Path(json.loads(result.stdout)["checkpoint"]).name == "step-10"
    assert result.stderr == ""


@pytest.mark.parametrize(
    ("option", "before", "after"),
    [("--tensor-parallel", 1, 2), ("--pipeline-parallel", 1, 2), ("--global-batch", 32, 64)],
)
def test_resuming_refuses_a_changed_parallel_size_or_global_batch(settings, option, before, after):
    save(10, settings)
    result = pretrain("--resume", option, after)
    assert (result.returncode, result.stdout) == (1, "")
    assert f"{option} was {before} and is now {after}" in result.stderr


def test_resuming_refuses_another_vocabulary(settings):
    save(10, settings | {"vocabulary_sha256": "other"})
    assert "vocabulary is no longer" in pretrain("--resume").stderr


def test_resuming_with_more_steps_warns_of_the_new_order(settings):
    save(10, settings)
    result = pretrain("--resume", "--steps=2000")
    assert json.loads(result.stdout)["steps"] == 2000
    assert "shuffled anew" in result.stderr


def test_a_finished_run_is_neither_overwritten_nor_trained_further(settings):
    save(1000, settings)
    assert "add --resume" in pretrain().stderr
    result = pretrain("--resume")
    assert (result.returncode, result.stdout) == (0, "")


def test_only_the_newest_checkpoints_are_kept():
    for step in (8, 9, 10):
        save(step, {}, keep=2)
    assert {folder.name for folder in Path("out/checkpoints").iterdir()} == {"step-9", "step-10"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--resume"], "holds no complete checkpoint"),
        (["--size=220m"], "gpt has the sizes tiny, 126m, 5b"),
        (["--model=bert"], "prepared for gpt, not bert"),
        (["--data=absent"], "absent.json does not exist"),
        (["--tensor-parallel=3"], "must divide 4 heads"),
        (["--pipeline-parallel=4"], "must divide 2 layers"),
        (["--tensor-parallel=4", "--pipeline-parallel=2"], "takes 8 ranks, and there are 4"),
        (["--global-batch=24"], "--micro-batch 4 times 4 data-parallel ranks"),
        (["--stop-at=1001"], "lies past --steps 1000"),
    ],
)
def test_bad_settings_are_refused_before_nemo_is_imported(arguments, message):
    write_data()
    result = pretrain(*arguments)
    assert result.returncode != 0
    assert message in result.stderr


def test_too_few_documents_and_a_changed_vocabulary_are_refused():
    write_data(documents=99)
    assert "has 99 documents, and needs 100" in pretrain().stderr
    write_data()
    Path("vocab.txt").write_text("other")
    assert "has changed since data was prepared" in pretrain().stderr


def test_export_needs_a_complete_checkpoint_and_an_empty_folder():
    Path("out/checkpoints/step-5/weights").mkdir(parents=True)
    export = partial(run_script, "nemo", "export.py", "out", "--out=out", cwd=".")
    assert "neither a complete checkpoint" in export().stderr
    save(4, {})
    assert "not an empty folder" in export().stderr
