"""An image as files: an OCI layout, with the `manifest.json` that older Dockers need."""

import hashlib
import tarfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from buildtool.core.cache import Cache
from buildtool.formats.oci import formats
from buildtool.formats.oci.image import OciImage
from buildtool.formats.oci.layer import Layer
from buildtool.formats.oci.tar import FILE_TIME


@dataclass(frozen=True, kw_only=True)
class LayerFile:
    """A layer in a layout. Without `read` it is named but left out, for an engine that has it."""

    descriptor: formats.Json
    read: Callable[[], Iterable[bytes]] | None

    @property
    def path(self) -> str:
        return _path(self.descriptor["digest"])


@dataclass(frozen=True, kw_only=True)
class Layout:
    name: str
    config: bytes
    layers: Sequence[LayerFile]
    annotations: Mapping[str, str]

    @property
    def manifest(self) -> bytes:
        descriptors = [layer.descriptor for layer in self.layers]
        return formats.manifest(formats.descriptor(formats.CONFIG, self.config), descriptors)

    @property
    def documents(self) -> dict[str, bytes]:
        """The files of the archive but for the layers, by their paths."""
        manifest = self.manifest
        entry = formats.descriptor(formats.MANIFEST, manifest)
        # containerd and Podman each take the image's name from one of these.
        keys = ("io.containerd.image.name", "org.opencontainers.image.ref.name")
        annotations = {**self.annotations, **dict.fromkeys(keys, self.name)}
        config = _path(formats.digest_of(self.config))
        paths = [layer.path for layer in self.layers]
        for_docker = {"Config": config, "RepoTags": [self.name], "Layers": paths}
        return {
            "oci-layout": formats.encode({"imageLayoutVersion": "1.0.0"}),
            "index.json": formats.index([entry | {"annotations": annotations}]),
            "manifest.json": formats.encode([for_docker]),
            _path(entry["digest"]): manifest,
            config: self.config,
        }

    @property
    def present(self) -> list[LayerFile]:
        """The layers that are not left out, each once."""
        return list({layer.path: layer for layer in self.layers if layer.read}.values())

    def chunks(self, before_end: Callable[[], object] = lambda: None) -> Iterator[bytes]:
        """Yield the layout as one tar file."""
        yield from (_header(folder, None) for folder in ("blobs", "blobs/sha256"))
        for path, data in self.documents.items():
            yield _header(path, len(data)) + data + _padding(len(data))
        for layer in self.present:
            assert layer.read is not None
            yield _header(layer.path, layer.descriptor["size"])
            yield from layer.read()
            yield _padding(layer.descriptor["size"])
        before_end()
        yield bytes(2 * tarfile.BLOCKSIZE)

    def write(self, folder: Path) -> None:
        """Write the image into a folder, as Podman's `dir:` transport reads it."""
        (folder / "version").write_bytes(b"Directory Transport Version: 1.1\n")
        (folder / "manifest.json").write_bytes(self.manifest)
        (folder / formats.hex_of(formats.digest_of(self.config))).write_bytes(self.config)
        for layer in self.present:
            assert layer.read is not None
            with (folder / formats.hex_of(layer.descriptor["digest"])).open("wb") as out:
                out.writelines(layer.read())


def archive_chunks(image: OciImage, name: str, cache: Cache) -> Iterator[bytes]:
    """Yield the bytes of the image's archive, checking each layer's digest on the way."""
    layers = [
        LayerFile(descriptor=layer.descriptor, read=partial(_checked, layer, cache))
        for layer in image.layers
    ]
    return Layout(name=name, config=image.config, layers=layers, annotations={}).chunks()


def _checked(layer: Layer, cache: Cache) -> Iterator[bytes]:
    found = hashlib.sha256()
    for chunk in layer.read(cache):
        found.update(chunk)
        yield chunk
    if found.hexdigest() != formats.hex_of(layer.digest):
        raise layer.damaged(cache)


def _path(digest: str) -> str:
    return f"blobs/sha256/{formats.hex_of(digest)}"


def _header(path: str, size: int | None) -> bytes:
    """Return the tar header for a file, or for a folder if `size` is None."""
    member = tarfile.TarInfo(path)
    member.mtime = FILE_TIME
    if size is None:
        member.type = tarfile.DIRTYPE
        member.mode = 0o755
    else:
        member.size = size
    return member.tobuf(tarfile.PAX_FORMAT)


def _padding(size: int) -> bytes:
    return bytes(-size % tarfile.BLOCKSIZE)
