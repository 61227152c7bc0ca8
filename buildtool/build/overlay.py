"""The small files on top of a cell's packages: the probe, its manifest, the recipe's scripts."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from buildtool.build.inventory import inventory_record
from buildtool.build.render import cell_dockerfile, render
from buildtool.core import resources
from buildtool.core.files import sha256_json
from buildtool.core.parsing import Model
from buildtool.core.trees import Tree, copy_tree, tree_checksum, whole_tree
from buildtool.errors import InputError
from buildtool.fetch.contents import script_contents
from buildtool.fetch.notices import needed_file_error
from buildtool.fetch.revision import local_revision
from buildtool.fetch.source_state import source_state
from buildtool.fetch.sources import source_checksum
from buildtool.fetch.toolkit import toolkit_identity
from buildtool.fetch.trees import without_private
from buildtool.lock.devel import expects_compiler, how_to_get_compiler, run_time_compilers
from buildtool.lock.resolve import requirement_name
from buildtool.model import layout, run_steps
from buildtool.model.cell import SSHD, Cell
from buildtool.model.inventory import RECORD_KEY
from buildtool.model.lock import Package
from buildtool.model.plan import Plan
from buildtool.model.revision import Revision
from buildtool.wheels.compiled import kernel_key

MANIFEST_VERSION = 1
# Triton before 3.6 and inductor link with -lcuda, but CDI may mount only libcuda.so.1. This folder
# is on the linker's default path and not on the loader's, which cannot open a linker script.
_LIBCUDA_FOR_LINKER = {"/usr/local/lib64/libcuda.so": "INPUT(libcuda.so.1)\n"}
_SCRIPT_IN_COMMAND = re.compile(rf"{layout.SCRIPTS}/([\w./+-]+)")


@dataclass(frozen=True, kw_only=True)
class Overlay:
    """Files to copy and texts to write, by their absolute paths in the image.

    `inputs` is a checksum of all that the cell adds to its base, the tool's own files included.
    `plan` is a checksum of what the user chose, the base included. A new release keeps it.
    A local source's `revision` is in the manifest, and so in `inputs`, but not in `plan`.
    """

    copies: Tree
    texts: dict[str, str]
    inputs: str
    plan: str = ""
    revision: Revision | None = None

    @property
    def revision_labels(self) -> dict[str, str]:
        return self.revision.labels if self.revision else {}

    def write(self, root: Path) -> None:
        copy_tree({name.lstrip("/"): path for name, path in self.copies.items()}, root)
        # Podman 4 removes this folder after a step has mounted on it.
        (root / "mnt").mkdir(exist_ok=True)
        for name, text in self.texts.items():
            path = root / name.lstrip("/")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
            path.chmod(0o755 if text.startswith("#!") else 0o644)


def make_overlay(plan: Plan, *, with_revision: bool = True) -> Overlay:
    cell = plan.cell
    copies = {f"{layout.TOOL}/lib/{name}": path for name, path in runtime_files().items()}
    scripts = _scripts(cell)
    copies |= {f"{layout.SCRIPTS}/{name}": path for name, path in scripts.items()}
    texts = {
        layout.ENTRYPOINT: (resources.SCRIPTS / "entry.sh").read_text(encoding="utf-8"),
        **programs("/usr/local/bin", f"#!{cell.target.interpreter}", layout.TOOL),
        "/etc/profile.d/buildtool.sh": render("profile.sh.j2", cell=cell),
        layout.CONSTRAINTS: _constraints(plan),
    }
    if cell.target.stack.backend == "cuda":
        texts |= _LIBCUDA_FOR_LINKER
    if any(task.command[0] == SSHD for task in cell.tasks.values()):
        texts[SSHD] = (resources.SCRIPTS / "sshd.sh").read_text(encoding="utf-8")
    manifest = _manifest(plan, _smoke_script(cell, copies))
    state = source_state(cell)
    source = source_checksum(cell, state)
    manifest[RECORD_KEY] = inventory_record(plan, source)
    checksum = _plan_checksum(plan, scripts, source)
    revision = local_revision(cell, state) if with_revision else None
    if revision:
        manifest["source"] = revision.as_json()
    if cell.run:
        # What no step may change, beside buildtool's own folder.
        manifest["protected"] = {"packages": sorted(plan.provided), "files": sorted(texts)}
    texts[layout.MANIFEST] = json.dumps(manifest | {"inputs": checksum}, indent=1)
    tool = [tree_checksum(copies), locked_files(plan, plan.base.tools), cell_dockerfile(cell)]
    if cell.run:
        tool.append((resources.SCRIPTS / run_steps.SCRIPT).read_text(encoding="utf-8"))
    if cell.has_toolkit:
        # Not in the plan's checksum: the pins come with the tool, and a new release keeps that.
        tool.append(toolkit_identity(plan.target, plan.catalog))
    inputs = sha256_json([texts, tool])
    return Overlay(copies=copies, texts=texts, inputs=inputs, plan=checksum, revision=revision)


def runtime_files() -> dict[str, Path]:
    """Return the runtime's files, by their paths inside a library folder."""
    files = {}
    for package in layout.RUNTIME_PACKAGES:
        for name, path in without_private(whole_tree(resources.RUNTIME / package)).items():
            files[f"{layout.RUNTIME}/{package}/{name}"] = path
    return files


def locked_files(plan: Plan, packages: Sequence[Package]) -> list[str]:
    """Return what identifies each package's file, and then each of the plan's compiled kernels."""
    files = [package.sha256 or f"{package.commit}/{package.subdirectory}" for package in packages]
    return [*files, *map(kernel_key, plan.compilations)]


def _plan_checksum(plan: Plan, scripts: Tree, source: str | None) -> str:
    """Hash what the user chose. Defaults and empty values are left out, so new keys keep it."""

    def chosen(model: Model) -> object:
        return model.model_dump(mode="json", exclude_defaults=True)

    cell = plan.cell
    values = {
        "cell": [cell.id, cell.tag, cell.description, cell.forbid_publish],
        "target": chosen(plan.target.spec),
        "files": locked_files(plan, [*plan.base.packages, *plan.lock.packages]),
        "python": [archive.sha256 for archive in plan.base.conda],
        "overrides": sorted({requirement_name(item) for item in cell.all_needs.overrides}),
        "system": cell.system,
        "source": source,
        "run": [step.value for step in cell.run],
        "scripts": tree_checksum(scripts),
        "python_path": cell.python_path,
        "env": dict(cell.env),
        "imports": cell.imports,
        "entry": cell.entry,
        "smoke": chosen(cell.smoke.value) if cell.smoke else None,
        "smoke_inputs": [pin.as_json() for pin in plan.lock.smoke_inputs],
        "tasks": {name: chosen(task) for name, task in cell.tasks.items()},
        "waived": layout.waivers(cell),
        "packages": [kernel_key(plan.compilation_of(package)) for package in plan.source_packages],
    }
    return sha256_json({name: value for name, value in values.items() if value})


def programs(folder: str, shebang: str, tool: str, *, installed: bool = False) -> dict[str, str]:
    """Return the scripts `buildtool-check` and `buildtool-task`, by their paths in `folder`.

    `tool` is the folder of the runtime. `installed` is for an environment, as opposed to an image.
    """
    task_arguments = []
    check_arguments = []
    if installed:
        task_arguments = [f"--manifest={tool}/manifest.json"]
        check_arguments = [*task_arguments, "--outside-image"]
    script = partial(render, "program.py.j2", shebang=shebang, tool=tool)
    return {
        f"{folder}/buildtool-check": script(
            summary="Check that this environment can train on this machine.",
            package=f"{layout.RUNTIME}.probe",
            arguments=check_arguments,
        ),
        f"{folder}/buildtool-task": script(
            summary="Start one of the recipe's tasks.",
            package=f"{layout.RUNTIME}.tasks",
            arguments=task_arguments,
        ),
    }


def _scripts(cell: Cell) -> Tree:
    """Return what the user wrote beside the recipe, or fail if a needed file stays out."""
    chosen = script_contents(cell)
    needed = {}
    if cell.smoke and cell.smoke.value.script:
        needed[cell.smoke.value.script] = cell.smoke.where
    for where, words in cell.commands:
        for name in _SCRIPT_IN_COMMAND.findall(" ".join(words)):
            needed[name] = where
    for name, where in needed.items():
        if name in chosen.left_out:
            raise needed_file_error(where, name, chosen.left_out[name])
    return chosen.files


def _smoke_script(cell: Cell, copies: Tree) -> str | None:
    if cell.smoke is None or cell.smoke.value.script is None:
        return None
    script = f"{layout.SCRIPTS}/{cell.smoke.value.script}"
    if script not in copies:
        raise InputError(
            f"{cell.smoke.where}: there is no smoke script {cell.smoke.value.script}",
            next_step="put it in the recipe's folder, or correct `script`",
        )
    return script


def _manifest(plan: Plan, smoke_script: str | None) -> dict[str, object]:
    cell = plan.cell
    manifest: dict[str, object] = {
        "version": MANIFEST_VERSION,
        "cell": cell.id,
        "backend": plan.target.stack.backend,
        "packages": plan.versions | _tied_to_torch(plan) | _of_any_version(plan),
        "overrides": sorted({requirement_name(item) for item in cell.all_needs.overrides}),
        "kernels": plan.kernels,
        "imports": list(cell.imports),
        "workdir": layout.workdir(cell),
        "smoke": _smoke(plan, smoke_script),
        "tasks": {name: task.model_dump(mode="json") for name, task in cell.tasks.items()},
        "env": dict(cell.env),
        "has_source": cell.source is not None,
        "python_path": list(cell.python_path),
        "gpus": plan.catalog.cards_as_json(),
        "failures": plan.catalog.failures_as_json,
        "waived": layout.waivers(cell),
    }
    if cell.entry:
        manifest["entry"] = list(cell.entry)
    if expects_compiler(plan):
        manifest["compiler"] = _compiler(plan)
    return manifest


def _smoke(plan: Plan, script: str | None) -> dict[str, object] | None:
    """Return the recipe's `smoke`, with the lock's pins in place of its inputs."""
    if plan.cell.smoke is None:
        return None
    smoke = plan.cell.smoke.value.model_dump(mode="json")
    smoke["script"] = script
    smoke["inputs"] = [pin.as_json() for pin in plan.lock.smoke_inputs]
    # Only where they are set, so that the first release's images are still recognised.
    for key in ("inputs", "prepare", "resume_args"):
        if not smoke[key]:
            del smoke[key]
    return smoke


def _compiler(plan: Plan) -> dict[str, object]:
    """Return what the probe needs to check that the cell can compile at run time."""
    if plan.cell.has_toolkit:
        fix = "take CUDA_HOME, CC and CXX out of the recipe's `env`, and build again"
    else:
        fix = how_to_get_compiler(plan.cell)
    return {
        "packages": run_time_compilers(plan),
        "architectures": list(plan.target.architectures),
        "fix": fix,
    }


def _of_any_version(plan: Plan) -> dict[str, str]:
    """Return the source's own packages, whose versions an edit may change without a new lock."""
    return {package.name: "*" for package in plan.source_packages}


def _tied_to_torch(plan: Plan) -> dict[str, str]:
    """Return the versions of what is built against torch, or is required by URL."""
    versions = {}
    for package in plan.lock.packages:
        if package.url or package.kernel or ("torch" in package.build_needs and not package.folder):
            # The local part, such as +cu12, may be only in the file's name.
            versions[package.name] = package.version.partition("+")[0]
    return versions


def _constraints(plan: Plan) -> str:
    """Return a constraints file that pins the base's packages and those tied to its torch."""
    lines = ["# These are built for one another, so installers may not replace them."]
    pinned = plan.provided | _tied_to_torch(plan)
    lines += [f"{name}=={version}" for name, version in sorted(pinned.items())]
    if plan.target.is_vendor:
        lines.append("-c vendor-constraints.txt")
    return "\n".join(lines) + "\n"
