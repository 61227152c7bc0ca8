"""Installing the packages and the source of a published image as a virtual environment."""

import json
import os
import re
import shutil
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from buildtool.audit.cells import audit_on_this_host
from buildtool.build.mounted.merged import merge
from buildtool.build.overlay import runtime_files
from buildtool.build.venv.placing import put_in_place, require_usable, warn_of_system_packages
from buildtool.build.venv.python import make_empty_venv, make_venv_around_python
from buildtool.build.venv.record import fingerprints
from buildtool.build.venv.tooling import Tooling
from buildtool.clients.registry.client import Registry
from buildtool.clients.registry.images import RemoteImage
from buildtool.core.cache import Cache, require_space
from buildtool.core.files import sha256_json
from buildtool.core.progress import say, step
from buildtool.core.trees import tree_checksum, whole_tree
from buildtool.errors import InputError
from buildtool.fetch.image_layers import unpacking
from buildtool.formats.oci.splitting import Member, UnsplittableError
from buildtool.model import layout
from buildtool.model.catalog import Catalog
from buildtool.model.cell import Located
from buildtool.model.inventory import RECORD_KEY
from buildtool.model.specs import WaiverSpec
from buildtool.model.venv import PROJECT, PYTHON, TOOL, Venv
from buildtool.runtime.launchers import shebang

_VENV = "opt/venv"
# What makes a folder an environment. The new one has its own.
_OF_THE_VENV = re.compile(r"lib64|pyvenv\.cfg|\.lock|bin/(python[\d.]*|[aA]ctivate(\.\w+)?)")
_SHEBANG = re.compile(rb"#!/opt/venv/bin/python[\d.]*(?=\s)")
# conda's OpenSSL has the image's path to its CA file compiled in.
_FIND_AUTHORITIES = (
    "import os, sys; os.environ.setdefault('SSL_CERT_FILE', sys.base_prefix + '/ssl/cacert.pem')\n"
)


def install_published(
    registry: Registry,
    remote: RemoteImage,
    folder: Path,
    python: str | None,
    catalog: Catalog,
    cache: Cache,
) -> Venv:
    """Install the image's contents into `folder`, or update the environment that is there."""
    image = remote.image
    cell_id = image.labels[layout.CELL_LABEL]
    require_usable(folder, cell_id, image.platform)
    if image.labels.get(layout.ORIGIN_LABEL) == "vendor":
        raise _only_an_image(remote, "its torch needs the libraries of the vendor's image")
    with registry.reading(f"the labels of {image.name}"):
        version = image.labels["buildtool.python"]
        if not re.fullmatch(r"3\.\d+", version):
            raise ValueError(f"{version!r} is no version of Python")
    inputs = sha256_json([image.key, tree_checksum(runtime_files())])

    def write(workdir: Path) -> dict[str, str]:
        members = _fetch(registry, remote, cache)
        with registry.reading(f"the manifest of {image.name}"):
            texts = {
                path: Path(members[path[1:]].source).read_text(encoding="utf-8")
                for path in (layout.MANIFEST, layout.CONSTRAINTS)
            }
            manifest = json.loads(texts[layout.MANIFEST])
            waivers = [WaiverSpec.model_validate(one) for one in manifest.get("waived", ())]
        if "protected" in manifest:
            raise _only_an_image(remote, "its `run` steps may have written anywhere")

        tooling = Tooling(folder=folder, workdir=workdir, python=version)
        _write_environment(members, tooling, python, cell_id)
        runtime = {f"{layout.TOOL}/lib/{name}": path for name, path in runtime_files().items()}
        tooling.write(runtime, texts, inputs)
        # Links last, so that nothing is written through one.
        _link(_contents(members), workdir)
        located = [Located(value=one, where=image.name, folder=folder) for one in waivers]
        audit_on_this_host(cell_id, workdir, catalog, located, cache)
        return fingerprints(workdir, whole_tree(workdir).keys())

    venv = put_in_place(folder, cell_id, None if python else inputs, cache, write)
    # The images of release 0.1.0 do not list theirs.
    if RECORD_KEY in venv.manifest:
        warn_of_system_packages(venv.manifest[RECORD_KEY]["system"]["packages"])
    if "compiler" in venv.manifest:
        say(f"warning: {cell_id} compiles at run time, so it will need this host's nvcc")
    return venv


def _only_an_image(remote: RemoteImage, reason: str) -> InputError:
    return InputError(
        f"{remote.image.labels[layout.CELL_LABEL]} cannot be installed: {reason}",
        next_step=f"run the image itself: `apptainer pull docker://{remote.image.name}`",
    )


def _fetch(registry: Registry, remote: RemoteImage, cache: Cache) -> dict[str, Member]:
    try:
        with (
            step(f"fetch and unpack {remote.image.name}"),
            unpacking(registry, remote, cache) as futures,
        ):
            return merge([future.result() for future in futures])
    except UnsplittableError as reason:
        raise _only_an_image(remote, str(reason)) from reason


def _write_environment(
    members: Mapping[str, Member], tooling: Tooling, python: str | None, cell_id: str
) -> None:
    """Make the environment, and copy the files of the packages and the project into it."""
    workdir = tooling.workdir
    workdir.parent.mkdir(parents=True, exist_ok=True)
    require_space((workdir.parent, sum(member.size for member in members.values())))
    if layout.CONDA_PYTHON[1:] in members and not python:
        own_python = _below(members, layout.CONDA_PYTHON[1:], PYTHON)
        _copy(own_python, tooling)
        _link(own_python, workdir)
        make_venv_around_python(tooling.python, tooling.folder, workdir)
        (tooling.site / "buildtool-ssl.pth").write_text(_FIND_AUTHORITIES, encoding="utf-8")
    else:
        make_empty_venv(cell_id, tooling.python, workdir, python, offline=False)
    with step("copy the packages"):
        _copy(_contents(members), tooling)
    (workdir / PROJECT).mkdir(exist_ok=True)
    tooling.write_spare_packages(None)


def _contents(members: Mapping[str, Member]) -> dict[str, Member]:
    """Return the packages and the project, by their paths in the environment."""
    contents = {}
    for name, member in _below(members, _VENV, "").items():
        if not _OF_THE_VENV.fullmatch(name) and name.partition("/")[0] not in (PROJECT, TOOL):
            contents[name] = member
    return contents | _below(members, "opt/project", PROJECT)


def _below(members: Mapping[str, Member], top: str, new_top: str) -> dict[str, Member]:
    """Return what lies in one folder under another name. Bytecode is left for Python to write."""
    found = {}
    for path, member in members.items():
        if path.startswith(f"{top}/") and "/__pycache__" not in path:
            found[f"{new_top}{path.removeprefix(top)}".lstrip("/")] = member
    return found


def _copy(members: Mapping[str, Member], tooling: Tooling) -> None:
    """Copy the folders and files. Hard links would let an edit reach the cache."""
    first_line = os.fsencode(shebang(str(tooling.folder / "bin" / "python")))

    def copy_file(name: str) -> None:
        member = members[name]
        path = tooling.workdir / name
        if name.startswith("bin/") and _is_script(member):
            script = Path(member.source).read_bytes()
            path.write_bytes(_SHEBANG.sub(lambda _: first_line, script, count=1))
        else:
            shutil.copyfile(member.source, path)
        path.chmod(member.mode)

    for name, member in members.items():
        if member.kind == "folder":
            (tooling.workdir / name).mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
        list(pool.map(copy_file, [name for name in members if members[name].kind == "file"]))


def _is_script(member: Member) -> bool:
    with Path(member.source).open("rb") as stream:
        return bool(_SHEBANG.match(stream.read(64)))


def _link(members: Mapping[str, Member], workdir: Path) -> None:
    for name, member in members.items():
        if member.kind == "symlink":
            (workdir / name).symlink_to(member.source)
