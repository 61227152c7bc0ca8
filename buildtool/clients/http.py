"""The HTTP client that downloads and registries share: proxies, certificates and time-outs."""

import ssl
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from http.cookiejar import CookieJar, DefaultCookiePolicy
from urllib.request import getproxies, proxy_bypass

import certifi
import httpcore
import httpx

from buildtool import __version__
from buildtool.errors import HostError

TRANSIENT_STATUSES = (408, 425, 429, 500, 502, 503, 504)
# Fewer, larger reads cost less time in Python, and httpx has no setting for their size.
httpcore.HTTP11Connection.READ_NUM_BYTES = 512 << 10


@dataclass(frozen=True, kw_only=True)
class Routing:
    """Connection settings that override the environment's. A host may include a port."""

    proxies: dict[str, str] = field(default_factory=dict)
    no_proxy: tuple[str, ...] = ()
    insecure_hosts: tuple[str, ...] = ()
    client_certificate: str | None = None


class _RoutingTransport(httpx.BaseTransport):
    """Chooses the proxy for each request. httpx's own choice fails on ranges in no_proxy."""

    def __init__(self, routing: Routing) -> None:
        self._routing = routing
        self._verified = ssl.create_default_context()
        self._verified.load_verify_locations(certifi.where())
        self._unverified = httpx.create_ssl_context(verify=False)
        if routing.client_certificate:
            self._verified.load_cert_chain(routing.client_certificate)
            self._unverified.load_cert_chain(routing.client_certificate)
        self._transports: dict[tuple[str | None, bool], httpx.HTTPTransport] = {}

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        host = request.url.host
        netloc = request.url.netloc.decode()
        proxy = self._proxy_for(request.url)
        insecure = not {"*", host, netloc}.isdisjoint(self._routing.insecure_hosts)
        route = (proxy, insecure)
        if route not in self._transports:
            verify = self._unverified if insecure else self._verified
            proxy_url = f"http://{proxy}" if proxy and "://" not in proxy else proxy
            try:
                self._transports[route] = httpx.HTTPTransport(verify=verify, proxy=proxy_url)
            except (ValueError, httpx.InvalidURL) as error:
                raise HostError(
                    f"cannot use the proxy {proxy_url}",
                    next_step="set https_proxy, http_proxy or all_proxy to an http or socks5 one",
                ) from error
        return self._transports[route].handle_request(request)

    def _proxy_for(self, url: httpx.URL) -> str | None:
        proxies = {} if proxy_bypass(url.netloc.decode()) else getproxies()
        # An entry covers a domain and its subdomains, with or without a leading dot.
        exempt = tuple(f".{name.lstrip('.')}" for name in self._routing.no_proxy)
        if not f".{url.host}".endswith(exempt):
            proxies |= self._routing.proxies
        return proxies.get(url.scheme) or proxies.get("all")


def http_client(
    *,
    follow_redirects: bool,
    patience: float = 60,
    routing: Routing | None = None,
    keep_cookies: bool = True,
) -> httpx.Client:
    """Return a client that waits up to `patience` seconds for each read or write."""
    policy = DefaultCookiePolicy(allowed_domains=None if keep_cookies else [])
    return httpx.Client(
        cookies=CookieJar(policy),
        transport=_RoutingTransport(routing or Routing()),
        trust_env=False,
        timeout=httpx.Timeout(patience, connect=4),
        follow_redirects=follow_redirects,
        headers={"User-Agent": f"buildtool/{__version__}", "Accept-Encoding": "identity"},
    )


def retry_after(response: httpx.Response) -> float:
    """Return the seconds that a Retry-After header asks to wait, or 0 if there is none."""
    text = response.headers.get("Retry-After", "")
    try:
        if text.isdigit():
            return int(text)
        return float((parsedate_to_datetime(text) - datetime.now(UTC)).total_seconds())
    except (ValueError, TypeError):
        return 0
