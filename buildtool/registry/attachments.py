"""Documents attached to an image as OCI referrers, with the tag that older registries need."""

from collections.abc import Mapping
from contextlib import suppress

from buildtool import network
from buildtool.errors import HostError
from buildtool.oci import formats
from buildtool.registry.client import Manifest, Registry
from buildtool.registry.images import RemoteImage

_EMPTY = "application/vnd.oci.empty.v1+json"


def attach(
    registry: Registry,
    subject: RemoteImage,
    kind: str,
    document: bytes,
    annotations: Mapping[str, str],
) -> None:
    """`kind` is the document's media type. Attaching the same again changes nothing."""
    name, about = subject.project, {"artifactType": kind, "annotations": dict(annotations)}
    data = formats.manifest(
        registry.put_bytes(name, _EMPTY, b"{}"),
        [registry.put_bytes(name, kind, document)],
        subject=subject.manifest.descriptor,
        **about,
    )
    manifest = Manifest(data=data, media_type=formats.MANIFEST)
    if "OCI-Subject" in registry.put_manifest(name, None, manifest).headers:
        return
    # The list is read, changed and written, so another writer may undo ours. Look again.
    for _ in range(network.ATTEMPTS):
        entries = _listed(registry, subject)
        if any(entry.get("digest") == manifest.digest for entry in entries):
            return
        index = formats.index([*entries, manifest.descriptor | about])
        registry.put_manifest(name, _tag(subject), Manifest(data=index, media_type=formats.INDEX))
    raise registry.session.broken(f"the list of attachments, {_tag(subject)}, keeps changing")


def attachments(registry: Registry, subject: RemoteImage, kind: str) -> list[formats.Json]:
    """Their descriptors, annotations included."""
    entries = []
    with registry.reading(f"the attachments of {subject.image.name}"):
        # Registries without the interface answer it with anything from 400 to a web page.
        with suppress(HostError, ValueError):
            for page in registry.pages(subject.project, f"referrers/{subject.digest}", attempts=2):
                entries += page["manifests"]
        # A registry that has gained the interface may still hold what was attached before.
        unique = {entry["digest"]: entry for entry in [*entries, *_listed(registry, subject)]}
        return [entry for entry in unique.values() if entry.get("artifactType") == kind]


def read_attachment(registry: Registry, subject: RemoteImage, entry: formats.Json) -> bytes:
    with registry.reading(f"an attachment of {subject.image.name}"):
        manifest = registry.manifest(subject.project, f"sha256:{formats.hex_of(entry['digest'])}")
        if manifest is None or manifest.document["subject"]["digest"] != subject.digest:
            raise ValueError("it is gone, or belongs to another image")
        return registry.read_blob(subject.project, manifest.document["layers"][0])


def _tag(subject: RemoteImage) -> str:
    return subject.digest.replace(":", "-")


def _listed(registry: Registry, subject: RemoteImage) -> list[formats.Json]:
    with registry.reading(f"{subject.project}:{_tag(subject)}"):
        index = registry.manifest(subject.project, _tag(subject))
        return list(map(dict, index.document["manifests"])) if index else []
