import pytest
from hypothesis import settings

from tests.support.front import Front
from tests.support.hub import Hub
from tests.support.registry import RealRegistry, log_in
from tests.support.site import Site
from tests.support.vendor_index import VendorIndex

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark each test that uses the `engine` fixture, for `-m 'not engine'`, and order them."""
    for item in items:
        if "engine" in item.fixturenames:
            item.add_marker("engine")
    items.sort(key=lambda item: item.get_closest_marker("first") is None)


@pytest.fixture
def site(tmp_path, monkeypatch):
    made = Site(tmp_path, monkeypatch)
    yield made
    made.index.close()


@pytest.fixture
def hub(tmp_path, monkeypatch):
    made = Hub()
    made.use(monkeypatch, tmp_path / "hub-cache")
    yield made
    made.close()


@pytest.fixture
def vendor_index(tmp_path):
    made = VendorIndex(tmp_path / "vendor-index")
    yield made
    made.close()


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """Starts registries and fronts, for a user who is logged in to none."""
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path / "docker"))
    monkeypatch.setenv("REGISTRY_AUTH_FILE", str(tmp_path / "docker" / "config.json"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("buildtool.clients.retry._FIRST_PAUSE", 0.001)
    servers = []

    def start(behind=None, **options):
        folder = tmp_path / f"registry-{len(servers)}"
        servers.append(Front(behind, **options) if behind else RealRegistry(folder, **options))
        return servers[-1]

    yield start
    for server in reversed(servers):
        server.close()


@pytest.fixture
def registry(serve):
    return serve()


@pytest.fixture
def hosted(registry, tmp_path, monkeypatch):
    """Starts a front from `tests.support.hosted` for the registry, and logs the user in to it."""
    fronts = []

    def start(kind):
        front = kind(registry)
        fronts.append(front)
        front.take_its_name(monkeypatch)
        log_in(tmp_path / "docker", front.host)
        return front

    yield start
    for front in fronts:
        front.close()
