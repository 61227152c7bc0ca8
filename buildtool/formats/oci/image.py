"""An image that exists as its configuration and a list of layers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from buildtool.formats.oci import formats
from buildtool.formats.oci.layer import Layer
from buildtool.formats.oci.tar import FILE_TIME
from buildtool.model.image import Image

_CREATED = f"{datetime.fromtimestamp(FILE_TIME, UTC):%Y-%m-%dT%H:%M:%SZ}"


def image_config(
    platform: str, settings: Mapping[str, Any], layers: Sequence[tuple[str, str]]
) -> bytes:
    """Return an image's configuration, given each layer's diff ID and title."""
    system, _, architecture = platform.partition("/")
    return formats.encode(
        {
            "os": system,
            "architecture": architecture,
            "created": _CREATED,
            "config": settings,
            "rootfs": {"type": "layers", "diff_ids": [diff_id for diff_id, _ in layers]},
            "history": [{"created": _CREATED, "created_by": title} for _, title in layers],
        }
    )


@dataclass(frozen=True, kw_only=True)
class OciImage:
    """`settings` is the configuration's `config`: Env, Labels and so on."""

    platform: str
    settings: Mapping[str, Any]
    layers: tuple[Layer, ...]

    @cached_property
    def config(self) -> bytes:
        layers = [(layer.diff_id, layer.title) for layer in self.layers]
        return image_config(self.platform, self.settings, layers)

    @cached_property
    def manifest(self) -> bytes:
        config = formats.descriptor(formats.CONFIG, self.config)
        return formats.manifest(config, [layer.descriptor for layer in self.layers])

    @property
    def size(self) -> int:
        return sum(layer.size for layer in self.layers)

    def named(self, name: str) -> Image:
        """Return the image as an engine would describe it under `name`."""
        return Image(
            name=name,
            id=formats.digest_of(self.config),
            platform=self.platform,
            layers=tuple(layer.diff_id for layer in self.layers),
            config=self.settings,
        )
