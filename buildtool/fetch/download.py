"""Downloading one file: streamed, resumed and retried."""

import netrc
import os
import ssl
import threading
import time
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

import certifi
import httpx

from buildtool import __version__
from buildtool.errors import CheckError, HostError, UnreachableError
from buildtool.index import INDEX_VARIABLES, WAY_ROUND
from buildtool.progress import Advance

CHUNK = 1 << 20
ATTEMPTS = 5
_CONNECT_ATTEMPTS = 2
_TIMEOUT = httpx.Timeout(60, connect=4)
_FIRST_PAUSE = 0.25
_LONGEST_PAUSE = 30
_PASSING_STATUSES = (408, 425, 429, 500, 502, 503, 504)


class _TryAgainError(Exception):
    def __init__(self, reason: str, pause: float = 0) -> None:
        super().__init__(reason)
        self.pause = pause


class _Routes(httpx.BaseTransport):
    """Chooses the proxy for each request. httpx's own choice fails on ranges in no_proxy."""

    def __init__(self) -> None:
        self._trust = ssl.create_default_context()
        self._trust.load_verify_locations(certifi.where())
        self._transports: dict[str | None, httpx.HTTPTransport] = {}

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        proxies = {} if proxy_bypass(request.url.netloc.decode()) else getproxies()
        proxy = proxies.get(request.url.scheme) or proxies.get("all")
        if proxy not in self._transports:
            address = f"http://{proxy}" if proxy and "://" not in proxy else proxy
            try:
                self._transports[proxy] = httpx.HTTPTransport(verify=self._trust, proxy=address)
            except (ValueError, httpx.InvalidURL) as error:
                raise HostError(
                    f"cannot use the proxy {address}",
                    next_step="set https_proxy, http_proxy or all_proxy to an http or socks5 one",
                ) from error
        return self._transports[proxy].handle_request(request)


class Downloader:
    """Shared by threads and by cells, so that a dead host costs its time-out only once."""

    def __init__(self) -> None:
        self.cancelled = threading.Event()
        self._dead: dict[str, UnreachableError] = {}

    @cached_property
    def _client(self) -> httpx.Client:
        return httpx.Client(
            transport=_Routes(),
            trust_env=False,
            timeout=_TIMEOUT,
            follow_redirects=True,
            headers={"User-Agent": f"buildtool/{__version__}", "Accept-Encoding": "identity"},
        )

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
                if isinstance(error, silent) and failures >= _CONNECT_ATTEMPTS:
                    self._dead[origin] = UnreachableError(
                        f"cannot reach {origin}", detail=f"{url}: {error}", next_step=WAY_ROUND
                    )
                    raise self._dead[origin] from error
                if failures >= ATTEMPTS:
                    raise HostError(
                        f"cannot download {url}",
                        detail=f"{error or type(error).__name__} ({failures} tries)",
                        next_step=f"run it again to resume; or {WAY_ROUND}",
                    ) from error
                asked = error.pause if isinstance(error, _TryAgainError) else 0
                time.sleep(min(max(asked, _FIRST_PAUSE * 2 ** (failures - 1)), _LONGEST_PAUSE))

    def _attempt(self, url: str, path: Path, size: int | None, advance: Advance) -> None:
        have = path.stat().st_size
        headers = {"Range": f"bytes={have}-"} if have else {}
        with self._client.stream("GET", url, headers=headers, auth=_credentials(url)) as response:
            status = response.status_code
            if status in _PASSING_STATUSES:
                after = response.headers.get("Retry-After", "")
                raise _TryAgainError(f"HTTP {status}", int(after) if after.isdigit() else 0)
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
