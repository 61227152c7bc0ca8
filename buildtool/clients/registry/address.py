"""A registry as users name it: a host, and the path prefix of all its repositories."""

import ipaddress
import re
from dataclasses import dataclass
from typing import Self
from urllib.parse import urlsplit

from buildtool.errors import InputError

_WORD = r"[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*"
_ADDRESS = re.compile(
    rf"(?:(https?)://)?((?:[a-z0-9.-]+|\[[0-9a-f:]+\])(?::(\d{{1,5}}))?)((?:/{_WORD})*)/?"
)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _is_host(text: str) -> bool:
    """Tell whether `text` is a valid DNS name or IP address, with or without a port."""
    name = text.rpartition(":")[0] if re.search(r":\d+$", text) else text
    if not re.fullmatch(r"\[.*\]|[\d.]+", name):
        return all(0 < len(label) < 64 for label in name.split("."))
    try:
        return (ipaddress.ip_address(name.strip("[]")).version == 6) == name.startswith("[")
    except ValueError:
        return False


def _is_registry_host(host: str, port: str | None) -> bool:
    # Engines take a single word without a port for a namespace on Docker Hub.
    is_qualified = host == "localhost" or "." in host or ":" in host
    return is_qualified and int(port or 0) <= 65535 and _is_host(host)


@dataclass(frozen=True, kw_only=True)
class Address:
    """A registry's location. `scheme` is None unless the user gave one."""

    scheme: str | None
    host: str
    path: str

    @classmethod
    def parse(cls, text: str) -> Self:
        # GitHub's names have capitals, which its registry wants in lower case.
        match = _ADDRESS.fullmatch(text.lower())
        if match is None or not _is_registry_host(match[2], port=match[3]):
            raise InputError(
                f"`{text.rpartition('@')[2]}` is not a registry",
                next_step="write HOST[:PORT][/PATH], with no login, project or tag",
            )
        return cls(scheme=match[1], host=match[2], path=match[4].lstrip("/"))

    @property
    def is_local(self) -> bool:
        return is_loopback(urlsplit(f"//{self.host}").hostname or "")

    def repository(self, name: str) -> str:
        return f"{self.path}/{name}" if self.path else name

    def image(self, name: str, reference: str) -> str:
        """Return an image's full name, as engines write it. `reference` is a tag or a digest."""
        separator = "@" if ":" in reference else ":"
        return f"{self.host}/{self.repository(name)}{separator}{reference}"

    @property
    def as_typed(self) -> str:
        """The address for a command line, which needs the scheme if one was given."""
        return f"{self.scheme}://{self}" if self.scheme else str(self)

    def __str__(self) -> str:
        return f"{self.host}/{self.path}".rstrip("/")
