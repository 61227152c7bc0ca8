import pytest

from tests.support.site import SLIM, VENDOR, write_files


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        (
            "\nrequirments: [a]",
            ":2: unknown key `requirments`\n  next: did you mean `requirements`?",
        ),
        ("smoke:\n  script: s.py\n  resume: exactly", ":3: `resume` cannot be 'exactly'"),
        ("smoke: {steps: 10}", ":1: `script` is missing"),
        ("requirements: numpy", ":1: `requirements` has the wrong form"),
        ("requirements:\n- a\n- b=1", ":3: 'b=1' is not a requirement"),
        ("requirements: ['a @ http://[x/a.whl']", ":1: "),
        ("source: {git: 'http://127.0.0.1/r', commit: main}", "write the commit's full hash"),
        ("source: {git: 'https://me:secret@127.0.0.1/r'}", "holds a credential"),
        ("system: ['git; rm -r /']", "write a Debian package name"),
        ('env: {A: "x\\nRUN true"}', "write text on one line"),
        ("edits: [{file: ../x, replace: a, with: b}]", "not a path inside the folder"),
        ("edits: [{file: x, replace: a}]", "this edit is incomplete"),
        ("edits: [{patch: x.patch}]", ":1: there is no source to edit"),
        ("variants: [{targets: [tinny], why: x}]", "unknown target `tinny`\n  next: did you mean"),
        ("extends: app", "`extends` goes in a circle"),
        ("extends: other", "`other` has no recipe"),
        ("version: 2", "`version` cannot be '2'"),
    ],
)
def test_a_bad_recipe_is_named_with_file_and_line(site, recipe, message):
    site.project("app", recipe)
    error = site.error("list", code=2)
    assert error.startswith("error: images/app/project.yaml:")
    assert message in error
    assert "secret" not in error


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (SLIM | {"gpus": ["h1000"]}, "unknown GPU `h1000`"),
        (SLIM | {"gpus": ["mi300x"]}, "mi300x is not a cuda GPU"),
        (VENDOR | {"torch": "2.8.0"}, "exactly one of `torch` and `provides`"),
        (VENDOR | {"interpreter": None}, "`interpreter` and `provides` go together"),
    ],
)
def test_a_bad_target_is_refused(site, spec, message):
    site.target("bad", spec)
    assert message in site.error("list", code=2)


def test_empty_sections_count_as_absent(site):
    site.project("app", "requirements:\nenv:\nsmoke:\nvariants:\n")
    assert site.cell("app:tiny").core.requirements == ()


def test_variants_and_extended_recipes_add_up(site):
    site.target("rocm7", VENDOR)
    site.project(
        "one",
        """
        requirements: [a]
        env: {X: one, Y: one}
        variants: [{targets: ["rocm*"], why: no CUDA here, requirements: [b]}]
        """,
    )
    site.project("two", "extends: one\nrequirements: [c]\nenv: {Y: two}")
    cell = site.cell("two:rocm7")
    assert [item.value for item in cell.core.requirements] == ["a", "b", "c"]
    assert cell.core.requirements[1].where == "images/one/project.yaml:4"
    assert cell.env == {"X": "one", "Y": "two"}
    assert [item.value for item in site.cell("two:tiny").core.requirements] == ["a", "c"]


def test_the_nearest_matrix_upward_wins_over_the_built_in_one(site, monkeypatch):
    site.project("app")
    monkeypatch.chdir(site.root / "images")
    assert [entry["id"] for entry in site.json("list")] == ["app:tiny"]
    monkeypatch.chdir(site.folder)
    assert "olmo:cuda12.8" in [entry["id"] for entry in site.json("list")]
    assert site.json("--matrix", site.root, "list") == site.json("list", "--matrix", site.root)


def test_the_built_in_workspace_is_read_only(site, monkeypatch):
    monkeypatch.chdir(site.folder)
    assert "read-only" in site.error("lock", code=2)
    assert "read-only" in site.error("render", code=2)


def test_extending_the_built_in_matrix_takes_its_targets_and_locks(site):
    write_files(site.root, {"matrix.yaml": "extends: builtin\nprojects: [pytorch]"})
    site.run("lock", "--check")
    assert site.json("show", "pytorch:cuda12.6")["packages"]["torch"] == "2.7.0"
    assert not (site.root / "images").exists()


def test_a_workspace_adds_gpus_to_the_catalog(site):
    write_files(site.root, {"catalog/gpus.yaml": "gpus: {z9: {arch: sm_140}}"})
    site.target("next", SLIM | {"gpus": ["z9"]})
    site.project("app")
    assert [entry["id"] for entry in site.json("list", "--gpu", "z9")] == ["app:next"]
