"""What downloads and registries share: proxies, trust, time limits and pauses between tries."""

import ssl
import time
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from urllib.request import getproxies, proxy_bypass

import certifi
import httpx

from buildtool import __version__
from buildtool.errors import HostError

ATTEMPTS = 5
CONNECT_ATTEMPTS = 2
PASSING_STATUSES = (408, 425, 429, 500, 502, 503, 504)
_FIRST_PAUSE = 0.25
_LONGEST_PAUSE = 120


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


def http_client(*, follow_redirects: bool, patience: float = 60) -> httpx.Client:
    return httpx.Client(
        transport=_Routes(),
        trust_env=False,
        timeout=httpx.Timeout(patience, connect=4),
        follow_redirects=follow_redirects,
        headers={"User-Agent": f"buildtool/{__version__}", "Accept-Encoding": "identity"},
    )


def retry_after(response: httpx.Response) -> float:
    """The pause that a server asks for, in seconds or as a date."""
    text = response.headers.get("Retry-After", "")
    try:
        if text.isdigit():
            return int(text)
        return float((parsedate_to_datetime(text) - datetime.now(UTC)).total_seconds())
    except (ValueError, TypeError):
        return 0


def pause(failures: int, asked: float = 0) -> None:
    time.sleep(min(max(asked, _FIRST_PAUSE * 2 ** (failures - 1)), _LONGEST_PAUSE))
