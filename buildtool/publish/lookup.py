"""Find an image that buildtool built by its name, in the engine or in a registry."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from buildtool.clients.engine import Engine
from buildtool.clients.registry.client import Registry
from buildtool.clients.registry.images import RemoteImage, read_image
from buildtool.clients.registry.layer_files import files_by_layer
from buildtool.clients.registry.reference import Reference
from buildtool.errors import CheckError, InputError, suggest
from buildtool.model import layout
from buildtool.model.image import Image
from buildtool.publish.pull import pull_by_digest

_OURS_ONLY = "name an image that `buildtool build` made"


@dataclass(frozen=True, kw_only=True)
class InEngine:
    engine: Engine
    image: Image

    @property
    def name(self) -> str:
        return self.image.name

    @property
    def place(self) -> str:
        return self.engine.kind

    def read_files(self, *paths: str) -> dict[str, str]:
        """Return the manifest's text, and that of each of `paths`. Nothing in the image is run."""
        wanted = (layout.MANIFEST, *paths)
        return {path: self.engine.read_text(self.image, path) for path in wanted}


@dataclass(frozen=True, kw_only=True)
class InRegistry:
    name: str
    registry: Registry
    remote: RemoteImage

    @property
    def image(self) -> Image:
        return self.remote.image

    @property
    def place(self) -> str:
        return self.registry.address.host

    def read_files(self, *paths: str) -> dict[str, str]:
        """Return the manifest's text, and that of each of `paths` that is in the same layer."""
        plan = self.image.labels.get(layout.PLAN_LABEL)
        for texts in files_by_layer(self.registry, self.remote, (layout.MANIFEST, *paths)):
            # A lower layer has another manifest if the base is itself one of our images.
            if layout.MANIFEST in texts and plan in (None, _plan_of(texts[layout.MANIFEST])):
                return texts
        return {}

    def pull(self, engine: Engine) -> Image:
        """Pull the image by its digest. It gets no tag, so no local image loses its name."""
        return pull_by_digest(engine, self.registry, self.remote)


FoundImage = InEngine | InRegistry


def _plan_of(manifest: str) -> Any:
    try:
        return json.loads(manifest)["inputs"]
    except (ValueError, LookupError, TypeError):
        return None


def find_in_engine(engine: Engine, name: str) -> InEngine | None:
    """Return the engine's image of that name, if it has one. One that is not ours is an error."""
    image = engine.inspect(name)
    if image is None:
        return None
    _require_ours(name, image.labels)
    return InEngine(engine=engine, image=image)


def find_in_registry(reference: Reference) -> InRegistry:
    """Return an image in a registry. Only its manifest and its configuration are downloaded."""
    registry = Registry(reference.address)
    name = str(reference)
    try:
        remote = read_image(registry, reference.project, reference.version)
    except CheckError as error:
        # The registry has answered, with an artifact or an index of several platforms.
        if not isinstance(error.__cause__, ValueError | LookupError):
            raise
        raise InputError(
            f"{name} is not an image that buildtool built",
            detail="it is not one image for one platform",
            next_step=_OURS_ONLY,
        ) from error
    if remote is None:
        raise _not_in_registry(registry, reference)
    _require_ours(name, remote.image.labels)
    return InRegistry(name=name, registry=registry, remote=remote)


def _not_in_registry(registry: Registry, reference: Reference) -> InputError:
    # The other tags hold attachments.
    tags = [tag for tag in registry.tags(reference.project) if not tag.startswith("sha256-")]
    next_step = "check the registry's address and the repository's path"
    if tags:
        names = [reference.address.image(reference.project, tag) for tag in tags]
        next_step = suggest(str(reference), names)
    return InputError(f"there is no image {reference}", next_step=next_step)


def _require_ours(name: str, labels: Mapping[str, str]) -> None:
    if layout.CELL_LABEL in labels:
        return
    if layout.BACKEND_LABEL in labels or layout.ORIGIN_LABEL in labels:
        raise InputError(
            f"{name} is a base image, which has no manifest and no probe",
            next_step="name the image of a project that was built on it",
        )
    raise InputError(
        f"{name} is not an image that buildtool built",
        detail=f"it has no label {layout.CELL_LABEL}",
        next_step=_OURS_ONLY,
    )
