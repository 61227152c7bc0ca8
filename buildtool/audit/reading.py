"""Reading wheels, libraries, folders and images as environments."""

import os
import platform
import shutil
import subprocess
import tarfile
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import IO, Any

from packaging.utils import canonicalize_name

from buildtool.audit.environment import Base, Component, Environment, Library
from buildtool.audit.host import host_libraries
from buildtool.audit.installed import Listing, assemble, is_record
from buildtool.audit.memo import Memo, binary_from_json, binary_to_json
from buildtool.clients.engine import Engine
from buildtool.core.progress import step
from buildtool.errors import InputError
from buildtool.formats.data import BLOCK, CorruptError, FileData
from buildtool.formats.elf import Binary
from buildtool.formats.wheel import read_named, read_wheel, worth_reading
from buildtool.model.finding import Finding
from buildtool.model.image import Image

# Inflating and hashing release the interpreter's lock. More threads would pass 300 MB.
_THREADS = min(os.cpu_count() or 1, 3)
_LARGEST_RECORD = 32 << 20
_HOST_MACHINES = {"x86_64": "amd64", "aarch64": "arm64"}


@dataclass(frozen=True, kw_only=True)
class WheelFile:
    """A wheel to read. `path` may be a cache entry, so `filename` is given apart."""

    filename: str
    path: Path
    sha256: str | None = None


def _decode(data: dict[str, Any]) -> dict[str, Binary]:
    return {path: binary_from_json(binary) for path, binary in data.items()}


def _encode(binaries: dict[str, Binary]) -> dict[str, Any]:
    return {path: binary_to_json(binary) for path, binary in binaries.items()}


@contextmanager
def _errors_from(name: object) -> Iterator[None]:
    """Report corrupt content as an InputError that names the file."""
    try:
        yield
    except CorruptError as error:
        raise InputError(
            f"{name} cannot be read", detail=str(error), next_step="download or build it again"
        ) from error


def is_remembered(sha256: str, memo: Memo) -> bool:
    if memo.recall(sha256, _decode) is not None:
        return True
    return memo.recall_older(sha256, _decode) is not None


def remember_unpacked(wheel: Path, sha256: str, files: Mapping[str, str], memo: Memo) -> None:
    """Read a wheel whose entries have just been written to `files`, which saves inflating them."""
    if memo.recall(sha256, _decode) is None:
        # The audit then reads the wheel itself, and reports the fault.
        with suppress(CorruptError):
            memo.keep(sha256, _encode(read_wheel(wheel, files)))


def read_wheels(wheels: Sequence[WheelFile], memo: Memo) -> Environment:
    """Read wheels in parallel, the largest first, and cache what each one holds."""
    outdated = []

    def read(wheel: WheelFile) -> Component:
        key = wheel.sha256 or memo.sha256(wheel.path)
        binaries = memo.recall(key, _decode)
        # What an earlier release read saves a download, which may not be possible.
        if binaries is None and not wheel.path.exists():
            binaries = memo.recall_older(key, _decode)
            if binaries:
                outdated.append(wheel.filename.partition("-")[0])
        if binaries is None:
            with _errors_from(wheel.filename):
                binaries = read_wheel(wheel.path)
            memo.keep(key, _encode(binaries))
        name, _, rest = wheel.filename.removesuffix(".whl").partition("-")
        return Component(
            name=canonicalize_name(name),
            version=rest.partition("-")[0],
            libraries=tuple(Library(path=path, binary=b) for path, b in binaries.items()),
        )

    def size(wheel: WheelFile) -> int:
        return wheel.path.stat().st_size if wheel.path.exists() else 0

    with ThreadPoolExecutor(_THREADS) as pool:
        components = sorted(pool.map(read, sorted(wheels, key=size, reverse=True)), key=str)
    for one, other in pairwise(components):
        if one.name == other.name:
            raise InputError(
                f"{one} and {other} cannot be in one environment", next_step="give one of them"
            )
    findings = []
    if outdated:
        message = (
            f"not checked for NumPy 1: {', '.join(sorted(outdated))}; "
            "an earlier release read these wheels, and they are not in the cache"
        )
        findings.append(Finding(kind="not-judged", severity="note", message=message))
    return Environment(components=components, findings=findings)


def _read_open(stream: IO[bytes], path: str) -> Binary | None:
    return read_named(FileData(stream.fileno(), 0, os.fstat(stream.fileno()).st_size), path)


def _read_file(path: Path) -> Binary | None:
    # Not remembered: reading a plain file's headers is far quicker than hashing it.
    with path.open("rb") as stream:
        return _read_open(stream, path.name)


def read_library(path: Path) -> Environment:
    with _errors_from(path):
        binary = _read_file(path)
    if binary is None:
        raise InputError(
            f"{path} is neither a wheel nor a Linux library",
            next_step="give a .whl file, an ELF library, a folder, a cell or an image",
        )
    library = Library(path=str(path), binary=binary)
    return Environment(components=[Component(name=path.name, libraries=(library,))])


def read_folder(folder: Path, memo: Memo) -> Environment:
    """Read a virtual or conda environment, any unpacked tree, or a folder of wheels."""
    listing = Listing()
    followed = {folder}
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if _worth_entering(Path(parent, name), followed)]
        for name in names:
            if not (worth_reading(name) or name == "RECORD" or name.endswith(".json")):
                continue
            path = Path(parent, name)
            relative = path.relative_to(folder).as_posix()
            if path.is_symlink() and worth_reading(name):
                listing.links.append(relative)
            # A link within the folder would count its library twice.
            if not path.is_file() or (path.is_symlink() and folder in path.resolve().parents):
                continue
            if is_record(relative) and path.stat().st_size < _LARGEST_RECORD:
                listing.add_record(relative, path.read_text(encoding="utf-8", errors="replace"))
            elif worth_reading(name):
                with _recording_damage(listing, relative):
                    if binary := _read_file(path):
                        listing.binaries[relative] = binary
    wheels = [WheelFile(filename=path.name, path=path) for path in folder.glob("*.whl")]
    if not (listing.binaries or listing.records or listing.damaged or wheels):
        raise InputError(
            f"{folder} holds no wheels, packages or libraries",
            next_step="give a virtual or conda environment's top folder",
        )
    runs_here = (folder / "pyvenv.cfg").exists() or (folder / "conda-meta").exists()
    if runs_here:
        installed = assemble(listing, this_host()) + Environment(other_libraries=host_libraries())
    else:
        installed = assemble(listing, Base())
    return installed + read_wheels(wheels, memo)


def _worth_entering(path: Path, followed: set[Path]) -> bool:
    """Tell whether to walk a folder. Links are followed, but each place is read once."""
    if not path.is_symlink():
        return True
    real = path.resolve()
    if any(real.is_relative_to(seen) or seen.is_relative_to(real) for seen in followed):
        return False
    followed.add(real)
    return True


@contextmanager
def _recording_damage(listing: Listing, path: str) -> Iterator[None]:
    """Record a corrupt file in the listing, so that the rest is still judged."""
    try:
        yield
    except CorruptError as error:
        listing.damaged[path] = str(error)


def this_host() -> Base:
    """Return this host's CPU architecture and C library versions."""
    kind, release = platform.libc_ver()
    versions = {"GLIBC": release} if kind == "glibc" else {}
    for folder in (f"/usr/lib/{platform.machine()}-linux-gnu", "/usr/lib64", "/usr/lib"):
        with suppress(OSError, CorruptError, KeyError):
            if binary := _read_file(Path(folder, "libstdc++.so.6")):
                versions["GLIBCXX"] = binary.versions["GLIBCXX"]
                break
    return Base(
        name="this host",
        machine=_HOST_MACHINES.get(platform.machine()),
        versions=versions,
        has_known_libraries=kind == "glibc",
    )


def read_image(engine: Engine, image: Image, memo: Memo) -> Environment:
    """Read an image's binaries from a stream of its files, without starting it."""

    def decode(data: dict[str, Any]) -> Listing:
        records = {path: (name, v, files) for path, (name, v, files) in data["records"].items()}
        return replace(Listing(**data), binaries=_decode(data["binaries"]), records=records)

    listing = memo.recall(image.key, decode)
    if listing is None:
        with step(f"read {image.name}"), memo.cache.scratch() as folder:
            listing = _export(engine, image, folder)
        memo.keep(image.key, vars(listing) | {"binaries": _encode(listing.binaries)})
    search_path = ""
    for variable in image.config.get("Env") or ():
        name, _, value = variable.partition("=")
        if name == "PATH":
            search_path = value
    base = Base(name=image.name, machine=image.platform.partition("/")[2])
    return assemble(listing, base, search_path.split(":"))


def _export(engine: Engine, image: Image, scratch: Path) -> Listing:
    listing = Listing()
    options = ["--network=none", "--entrypoint=never-started", *image.platform_options]
    with (
        engine.container(options, image.id) as container,
        (scratch / "errors").open("w+") as errors,
    ):
        command = [str(engine.program), "export", container]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors) as process:
            try:
                with tarfile.open(fileobj=process.stdout, mode="r|", bufsize=1 << 16) as archive:
                    while member := archive.next():
                        _add_member(archive, member, listing, scratch)
                        # tarfile would otherwise keep every header of the image in memory.
                        archive.members.clear()  # type: ignore[attr-defined]
            except tarfile.ReadError as error:
                process.kill()
                raise engine.failure(
                    "export", Path(errors.name).read_text() or str(error)
                ) from error
            process.communicate()
        if process.returncode:
            raise engine.failure("export", Path(errors.name).read_text())
    return listing


def _add_member(
    archive: tarfile.TarFile, member: tarfile.TarInfo, listing: Listing, scratch: Path
) -> None:
    """Add one member of an image's tar stream to the listing, if it matters."""
    path = member.name.removeprefix("./")
    if member.issym() and worth_reading(path):
        listing.links.append(path)
    if member.islnk():
        # conda links an environment's files to its download cache, and a tar holds them once.
        if binary := listing.binaries.get(member.linkname.removeprefix("./")):
            listing.binaries[path] = binary
        return
    wanted = worth_reading(path) or (is_record(path) and member.size < _LARGEST_RECORD)
    if not (member.isfile() and wanted):
        return
    content = archive.extractfile(member)
    assert content is not None
    if is_record(path):
        listing.add_record(path, content.read().decode("utf-8", "replace"))
        return
    with tempfile.TemporaryFile(dir=scratch) as copy, _recording_damage(listing, path):
        shutil.copyfileobj(content, copy, BLOCK)
        copy.flush()
        if binary := _read_open(copy, path):
            listing.binaries[path] = binary
