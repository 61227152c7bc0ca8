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
from buildtool.build.venv.python import make_empty_venv, make_venv_around_python, require_plain_path
from buildtool.build.venv.record import fingerprints
from buildtool.build.venv.tooling import Tooling
from buildtool.clients.registry.client import Registry
from buildtool.clients.registry.images import RemoteImage, published_name
from buildtool.clients.registry.layer_files import files_by_layer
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
_OWN_PYTHON = re.compile(rf"{layout.CONDA_PYTHON}(?![\w.-])".encode())
_HOSTS_AUTHORITIES = ("/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt")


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
        raise _only_an_image(registry, remote, "its torch needs the vendor's image")
    with registry.reading(f"the labels of {image.name}"):
        version = image.labels["buildtool.python"]
        if not re.fullmatch(r"3\.\d+", version):
            raise ValueError(f"{version!r} is no version of Python")
        origin = {"registry": registry.address.as_typed, "name": published_name(remote)}
    inputs = sha256_json([image.key, tree_checksum(runtime_files()), origin])

    def write(workdir: Path) -> dict[str, str]:
        # What can be refused is, before gigabytes are fetched.
        texts = _overlay_texts(registry, remote)
        with registry.reading(f"the manifest of {image.name}"):
            manifest = json.loads(texts[layout.MANIFEST])
            waivers = [WaiverSpec.model_validate(one) for one in manifest.get("waived", ())]
            has_python = RECORD_KEY in manifest and manifest[RECORD_KEY]["stack"]["conda"]
        if "protected" in manifest:
            raise _only_an_image(registry, remote, "its `run` steps may have written anywhere")
        takes_python = has_python and not python
        if takes_python:
            require_plain_path(version, folder)
        else:
            make_empty_venv(cell_id, version, workdir, python, offline=False)

        members = _fetch(registry, remote, cache)
        workdir.mkdir(parents=True, exist_ok=True)
        require_space((workdir, sum(member.size for member in members.values())))
        tooling = Tooling(folder=folder, workdir=workdir, python=version)
        if takes_python:
            _write_python(members, tooling)
        contents = _contents(members)
        with step("copy the packages"):
            _copy(contents, tooling)
        (workdir / PROJECT).mkdir(exist_ok=True)
        tooling.write_spare_packages(None)
        runtime = {f"{layout.TOOL}/lib/{name}": path for name, path in runtime_files().items()}
        tooling.write(runtime, texts, inputs, origin)
        # Links last, so that nothing is written through one.
        _link(contents, workdir)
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


def _only_an_image(registry: Registry, remote: RemoteImage, reason: str) -> InputError:
    name = published_name(remote)
    plain = " --no-https" if registry.is_plain else ""
    return InputError(
        f"{name} cannot be installed: {reason}",
        next_step=f"with an engine, `buildtool run {name} --registry {registry.address.as_typed}`; "
        f"or `apptainer pull{plain} docker://{remote.image.name}`",
    )


def _overlay_texts(registry: Registry, remote: RemoteImage) -> dict[str, str]:
    """Return the image's manifest and constraints, which are in one of its small layers."""
    wanted = (layout.MANIFEST, layout.CONSTRAINTS)
    for texts in files_by_layer(registry, remote, wanted):
        if len(texts) == len(wanted):
            return texts
    raise _only_an_image(registry, remote, f"it has no {layout.MANIFEST}")


def _fetch(registry: Registry, remote: RemoteImage, cache: Cache) -> dict[str, Member]:
    try:
        with (
            step(f"fetch and unpack {remote.image.name}"),
            unpacking(registry, remote, cache) as futures,
        ):
            return merge([future.result() for future in futures])
    except UnsplittableError as reason:
        raise _only_an_image(registry, remote, str(reason)) from reason


def _write_python(members: Mapping[str, Member], tooling: Tooling) -> None:
    """Copy the image's Python from conda-forge, and make the environment on it."""
    files = _below(members, layout.CONDA_PYTHON[1:], PYTHON)
    _copy(files, tooling)
    home = tooling.folder / PYTHON
    # As conda does when it installs. In libraries, a longer path has no room.
    for name, member in files.items():
        data = (tooling.workdir / name).read_bytes() if member.kind == "file" else b""
        if b"\0" not in data and _OWN_PYTHON.search(data):
            (tooling.workdir / name).write_bytes(_OWN_PYTHON.sub(lambda _: bytes(home), data))
    _link(files, tooling.workdir)
    make_venv_around_python(tooling.python, tooling.folder, tooling.workdir)

    # OpenSSL and ncurses thus still look in the image's folders, unless a variable says otherwise.
    authorities = next(filter(os.path.isfile, _HOSTS_AUTHORITIES), f"{home}/ssl/cacert.pem")
    defaults = {"SSL_CERT_FILE": authorities, "TERMINFO_DIRS": f":{home}/share/terminfo"}
    lines = [f"import os; os.environ.setdefault{pair!a}\n" for pair in defaults.items()]
    (tooling.site / "buildtool-defaults.pth").write_text("".join(lines), encoding="ascii")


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
        if path.startswith(f"{top}/") and "/__pycache__/" not in f"{path}/":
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
