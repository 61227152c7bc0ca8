"""Docker and Podman, driven through their command lines."""

from buildtool.engine.client import Engine
from buildtool.engine.discover import find_engine
from buildtool.engine.image import Image, content_key

__all__ = ["Engine", "Image", "content_key", "find_engine"]
