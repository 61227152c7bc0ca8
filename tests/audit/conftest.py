import pytest

from tests.support.packages import make_wheel


@pytest.fixture
def wheel(site):
    def make(name, files, version="1.0"):
        return make_wheel(site.folder / "given", name, version, files=files)

    return make


@pytest.fixture
def audit(site):
    """The audit's JSON, with `kinds`: what it found beyond notes, as `severity kind`."""

    def run(*arguments, gpus=(), code=0):
        result = site.json("audit", *arguments, *(f"--gpu={gpu}" for gpu in gpus), code=code)
        assert result["ok"] == (code == 0)
        serious = [found for found in result["findings"] if found["severity"] != "note"]
        result["kinds"] = [f"{found['severity']} {found['kind']}" for found in serious]
        result["text"] = "\n".join(found["message"] for found in result["findings"])
        return result

    return run
