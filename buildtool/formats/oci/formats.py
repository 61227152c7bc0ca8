"""Media types, digests, descriptors and manifests."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from typing import Any, Literal

MANIFEST = "application/vnd.oci.image.manifest.v1+json"
INDEX = "application/vnd.oci.image.index.v1+json"
CONFIG = "application/vnd.oci.image.config.v1+json"
PLAIN_LAYER = "application/vnd.oci.image.layer.v1.tar"
LAYER = f"{PLAIN_LAYER}+gzip"
DOCKER_MANIFEST = "application/vnd.docker.distribution.manifest.v2+json"
DOCKER_INDEX = "application/vnd.docker.distribution.manifest.list.v2+json"

Json = dict[str, Any]
Compression = Literal["gzip", "zstd"]


def encode(document: object) -> bytes:
    """Return canonical JSON, so that equal documents have equal digests."""
    return json.dumps(document, sort_keys=True, separators=(",", ":")).encode()


def digest_of(data: bytes) -> str:
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


def hex_of(digest: str) -> str:
    """Return a digest's hex part. It may become a file name or a URL, so it is checked."""
    if not re.fullmatch(r"sha256:[0-9a-f]{64}", digest):
        raise ValueError(f"{digest!r} is not a sha256 digest")
    return digest.removeprefix("sha256:")


def descriptor(media_type: str, data: bytes) -> Json:
    return {"mediaType": media_type, "digest": digest_of(data), "size": len(data)}


def manifest(config: Json, layers: Sequence[Mapping[str, Any]], **more: object) -> bytes:
    head = {"schemaVersion": 2, "mediaType": MANIFEST}
    return encode({**head, "config": config, "layers": list(layers), **more})


def index(manifests: Sequence[Mapping[str, Any]]) -> bytes:
    return encode({"schemaVersion": 2, "mediaType": INDEX, "manifests": list(manifests)})
