"""Choose the best published image for a host, pull it by digest, and give it its local name."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from buildtool.clients.engine import Engine
from buildtool.clients.engine.client import UnseenPullError
from buildtool.clients.engine.discover import release_of
from buildtool.clients.host.gpus import Host, NoGpuError, find_host
from buildtool.clients.registry.client import Registry
from buildtool.clients.registry.images import RemoteImage, image_manifest, layers_of, published_name
from buildtool.core.progress import say, step
from buildtool.errors import CheckError, HostError, InputError
from buildtool.formats.oci.archive import LayerFile, Layout
from buildtool.model import layout
from buildtool.model.catalog import Catalog
from buildtool.model.image import Image
from buildtool.model.plan import REPOSITORY
from buildtool.publish.choosing import Offer, rank, read_offers
from buildtool.publish.reports import Proof

_PROJECT_AND_TAG = re.compile(r"([a-z0-9]+(?:[._-][a-z0-9]+)*)(?::(\w[\w.-]{0,127}))?")
_DOCKER_WITH_ZSTD = (23, 0)


@dataclass(frozen=True, kw_only=True)
class Choice:
    """The image that was chosen for a host, and the offers that were passed over."""

    host: Host | None
    tag: str
    remote: RemoteImage
    proofs: Sequence[Proof]
    others: Sequence[Offer]

    def as_json(self) -> dict[str, Any]:
        image = self.remote.image
        return {
            "id": image.labels[layout.CELL_LABEL],
            "tag": self.tag,
            "remote": image.name,
            "digest": self.remote.digest,
            "key": image.key,
            "level": self.proofs[0].level,
            "evidence": [proof.as_json() for proof in self.proofs],
            "gpus": [gpu.name for gpu in self.host.gpus] if self.host else [],
            "driver": self.host and self.host.driver,
            "passed_over": [offer.as_json() for offer in self.others],
        }


def choose(
    registry: Registry, wanted: str, catalog: Catalog, gpus: Sequence[str], driver: str | None
) -> Choice:
    """Choose the best image for this host, or for the given GPUs and driver.

    `wanted` is PROJECT or PROJECT:TAG. With a tag the host needs no GPU, but if it has one, the
    image must run on it.
    """
    _, tag = _project_and_tag(wanted)
    try:
        host = find_host(catalog, gpus, driver)
    except NoGpuError:
        if tag is None:
            raise
        host = None
    return choose_for(registry, wanted, catalog, host)


def _project_and_tag(wanted: str) -> tuple[str, str | None]:
    match = _PROJECT_AND_TAG.fullmatch(wanted)
    if not match:
        raise InputError(
            f"`{wanted}` is neither a project nor PROJECT:TAG",
            next_step="write one such as olmo, and give the registry in its own option",
        )
    return match[1], match[2]


def choose_for(registry: Registry, wanted: str, catalog: Catalog, host: Host | None) -> Choice:
    """Choose the best image for a host. Without one, `wanted` must leave no choice."""
    offers = read_offers(registry, *_project_and_tag(wanted))
    usable = [offer.tag for offer in offers if not offer.passed_over]
    if host is None and len(usable) > 1:
        raise InputError(
            f"there is no GPU to pick an image of {wanted} for",
            next_step=f"name one, such as {wanted}:{usable[0]}; or give --gpu NAME",
        )
    best, *others = rank(offers, host, catalog.binaries.drivers)
    if best.passed_over or best.remote is None:
        need = f"runs on {host}" if host else "can be used"
        raise CheckError(
            f"no published image of {wanted} {need}",
            detail="\n".join(f"{offer.tag}: {offer.passed_over}" for offer in (best, *others)),
            next_step="use another GPU or driver, or publish a target that serves this one",
        )
    return Choice(host=host, tag=best.tag, remote=best.remote, proofs=best.proofs, others=others)


def local_name(registry: Registry, remote: RemoteImage) -> str:
    """Return the name that a local build would have given the image."""
    with registry.reading(f"the labels of {remote.image.name}"):
        return f"{REPOSITORY}/{remote.project}:{remote.image.labels[layout.TAG_LABEL]}"


def pulled_copy(engine: Engine, registry: Registry, remote: RemoteImage) -> Image | None:
    """Return the engine's image of that local name, if it is the same one."""
    found = engine.inspect(local_name(registry, remote))
    if found and found.key == remote.image.key and found.labels == remote.image.labels:
        return found
    return None


def pull_by_digest(engine: Engine, registry: Registry, remote: RemoteImage) -> Image:
    """Pull the image. It gets no tag, so no local image loses its name."""
    wanted = remote.image
    is_old_docker = engine.kind == "docker" and release_of(engine.version) < _DOCKER_WITH_ZSTD
    with registry.reading(wanted.name):
        has_zstd = any(one["mediaType"].endswith("zstd") for one in layers_of(registry, remote))
    if is_old_docker and has_zstd:
        raise HostError(
            f"{wanted.name} has zstd layers, which {engine} cannot pull",
            next_step="use Docker 23 or later, or Podman; "
            f"`buildtool run {published_name(remote)} --registry {registry.address.as_typed}` "
            "needs no pull",
        )
    with step(f"pull {wanted.name}"):
        try:
            pulled = engine.pull(wanted.name, wanted.platform, plain=registry.is_plain)
        except UnseenPullError:
            _load_blobs(engine, registry, remote)
            pulled = engine.pull(wanted.name, wanted.platform, plain=registry.is_plain)
    if pulled.key != wanted.key:
        raise CheckError(
            f"{engine.kind} pulled another image than {wanted.name}",
            next_step="check the engine's registry mirrors",
        )
    return pulled


def _load_blobs(engine: Engine, registry: Registry, remote: RemoteImage) -> None:
    """Give Docker's containerd store the files of a pulled image's layers.

    It skips a layer that it has unpacked before, from a file that was compressed in another way,
    and then takes the image for incomplete: moby/moby#49784.
    """
    with registry.reading(remote.image.name):
        manifest = image_manifest(registry, remote)
        config = registry.read_blob(remote.project, manifest["config"])
        layers = [
            LayerFile(descriptor=layer, read=partial(registry.blob_chunks, remote.project, layer))
            for layer in manifest["layers"]
        ]
    name = f"{REPOSITORY}/system:{remote.image.key[:16]}-pulled"
    engine.load(Layout(name=name, config=config, layers=layers, annotations={}).chunks())
    engine.call("rmi", name)


def pull_image(engine: Engine, registry: Registry, remote: RemoteImage) -> Image:
    """Pull the image, and tag it with its local name."""
    name = local_name(registry, remote)
    current = pulled_copy(engine, registry, remote)
    if current:
        say(f"{name} is up to date")
        return current
    existing = engine.inspect(name)
    pulled = pull_by_digest(engine, registry, remote)
    engine.require("tag", pulled.id, name)
    if existing:
        say(f"{name} no longer names the image {existing.id.removeprefix('sha256:')[:12]}")
    return engine.image(name)
