"""An image in a registry, read without its layers."""

import json
from dataclasses import dataclass

from buildtool.clients.registry.client import Manifest, Registry
from buildtool.formats.oci import formats
from buildtool.model import layout
from buildtool.model.image import Image


@dataclass(frozen=True, kw_only=True)
class RemoteImage:
    """An image in a registry. `image.key` is computed from what the registry holds."""

    project: str
    manifest: Manifest
    image: Image

    @property
    def digest(self) -> str:
        return self.manifest.digest


def read_image(registry: Registry, project: str, reference: str) -> RemoteImage | None:
    """Return the image under a tag or a digest, or None if there is none."""
    manifest = registry.manifest(project, reference)
    if manifest is None:
        return None
    with registry.reading(f"{project}:{reference}"):
        document = manifest.document
        if "manifests" in document:
            # Newer Dockers wrap the image in an index, beside attestations for no platform.
            images = [
                entry for entry in document["manifests"] if entry["platform"]["os"] != "unknown"
            ]
            inner = registry.manifest(project, images[0]["digest"]) if len(images) == 1 else None
            if inner is None:
                raise ValueError("it is not one image")
            document = inner.document
        config = json.loads(registry.read_blob(project, document["config"]))
        image = Image(
            name=registry.address.image(project, manifest.digest),
            id=document["config"]["digest"],
            platform=f"{config['os']}/{config['architecture']}",
            layers=tuple(config["rootfs"]["diff_ids"]),
            config=config.get("config") or {},
        )
    return RemoteImage(project=project, manifest=manifest, image=image)


def layers_of(registry: Registry, remote: RemoteImage) -> list[formats.Json]:
    """Return the descriptors of an image's layers, from the bottom up."""
    return list(image_manifest(registry, remote)["layers"])


def image_manifest(registry: Registry, remote: RemoteImage) -> formats.Json:
    """Return the manifest that lists an image's layers, which may be inside an index."""
    document = remote.manifest.document
    for entry in document.get("manifests", ()):
        # The index's other entries are attestations.
        if entry["platform"]["os"] != "unknown":
            inner = registry.manifest(remote.project, entry["digest"])
            if inner is None:
                raise ValueError("its manifest is gone")
            document = inner.document
    return dict(document)


def published_name(remote: RemoteImage) -> str:
    """Return the PROJECT:TAG under which one of our images is published."""
    return f"{remote.project}:{remote.image.labels.get(layout.TAG_LABEL)}"
