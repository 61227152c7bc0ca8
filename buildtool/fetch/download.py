"""Downloading one file: streamed, resumed and retried."""

import netrc
import os
import threading
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote, urlsplit

import httpx

from buildtool import network
from buildtool.errors import CheckError, HostError, UnreachableError
from buildtool.index import INDEX_VARIABLES, WAY_ROUND
from buildtool.progress import Advance

CHUNK = 1 << 20


class _TryAgainError(Exception):
    def __init__(self, reason: str, pause: float = 0) -> None:
        super().__init__(reason)
        self.pause = pause


class Downloader:
    """Shared by threads and by cells, so that a dead host costs its time-out only once."""

    def __init__(self) -> None:
        self.cancelled = threading.Event()
        self._dead: dict[str, UnreachableError] = {}

    @cached_property
    def _client(self) -> httpx.Client:
        return network.http_client(follow_redirects=True)

    def download(self, url: str, path: Path, size: int | None, advance: Advance) -> None:
        """Bring `path` to the full content of `url`, going on from whatever it holds."""
        parts = urlsplit(url)
        origin = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
        path.touch()
        failures = 0
        furthest = path.stat().st_size
        advance(furthest)
        while size is None or path.stat().st_size < size:
            if origin in self._dead:
                raise self._dead[origin]
            try:
                self._attempt(url, path, size, advance)
                return
            except (httpx.RequestError, _TryAgainError) as error:
                # A link that keeps breaking but keeps delivering is worth staying on.
                failures = 1 if path.stat().st_size > furthest else failures + 1
                furthest = max(furthest, path.stat().st_size)
                silent = (httpx.ConnectError, httpx.TimeoutException, httpx.ProxyError)
                if isinstance(error, silent) and failures >= network.CONNECT_ATTEMPTS:
                    self._dead[origin] = UnreachableError(
                        f"cannot reach {origin}", detail=f"{url}: {error}", next_step=WAY_ROUND
                    )
                    raise self._dead[origin] from error
                if failures >= network.ATTEMPTS:
                    raise HostError(
                        f"cannot download {url}",
                        detail=f"{error or type(error).__name__} ({failures} tries)",
                        next_step=f"run it again to resume; or {WAY_ROUND}",
                    ) from error
                asked = error.pause if isinstance(error, _TryAgainError) else 0
                network.pause(failures, asked)

    def _attempt(self, url: str, path: Path, size: int | None, advance: Advance) -> None:
        have = path.stat().st_size
        headers = {"Range": f"bytes={have}-"} if have else {}
        with self._client.stream("GET", url, headers=headers, auth=_credentials(url)) as response:
            status = response.status_code
            if status in network.PASSING_STATUSES:
                raise _TryAgainError(f"HTTP {status}", network.retry_after(response))
            if status not in (200, 206, 416):
                login = "put the login in ~/.netrc; or " if status in (401, 403) else ""
                raise HostError(
                    f"cannot download {url}: HTTP {status}", next_step=login + WAY_ROUND
                )
            if not response.headers.get("Content-Range", "").startswith(f"bytes {have}-"):
                path.write_bytes(b"")
                advance(-have)
                have = 0
                if status != 200:
                    raise _TryAgainError("the server cannot resume")
            with path.open("ab") as stream:
                for chunk in response.iter_raw():
                    if self.cancelled.is_set():
                        raise KeyboardInterrupt
                    have += len(chunk)
                    if size is not None and have > size:
                        path.unlink()
                        raise CheckError(
                            f"{url} is larger than the {size} bytes that the lock says",
                            next_step="check the mirror; if the file really changed, "
                            "run `buildtool lock --upgrade`",
                        )
                    stream.write(chunk)
                    advance(len(chunk))


def _credentials(url: str) -> tuple[str, str] | None:
    """The login that uv would use: from the index's own address, else from .netrc."""
    wanted = urlsplit(url)
    for variable in (*INDEX_VARIABLES, "PIP_INDEX_URL"):
        for setting in os.environ.get(variable, "").split():
            name, equals, rest = setting.partition("=")
            known = urlsplit(rest if equals and "://" not in name else setting)
            same = (known.scheme, known.hostname, known.port)
            if known.username and same == (wanted.scheme, wanted.hostname, wanted.port):
                return unquote(known.username), unquote(known.password or "")
    with suppress(OSError, netrc.NetrcParseError):
        if entry := netrc.netrc(os.environ.get("NETRC")).authenticators(wanted.hostname or ""):
            return entry[0], entry[2] or ""
    return None
