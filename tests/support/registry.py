"""A real registry on loopback."""

import base64
import json
import subprocess
import time

import httpx

from tests.support.index import closed_port
from tests.support.tools import tool

USER, PASSWORD = "me", "s3cret:x"
# `htpasswd -nbB -C 4` of those two.
_PASSWORDS = "me:$2y$04$//NnOx6K27F5wI8q8hsi5O7SP7rLba5KSpO2cVnD2h9pjgYBT7vze\n"


def log_in(folder, host, password=PASSWORD):
    """What `docker login` leaves in DOCKER_CONFIG."""
    folder.mkdir(exist_ok=True)
    auth = base64.b64encode(f"{USER}:{password}".encode()).decode()
    (folder / "config.json").write_text(json.dumps({"auths": {host: {"auth": auth}}}))


class RealRegistry:
    def __init__(self, folder, password=False):
        folder.mkdir()
        self.folder, self.host = folder, f"127.0.0.1:{closed_port()}"
        self.address = f"{self.host}/team"
        settings = {
            "version": "0.1",
            "log": {"level": "error", "accesslog": {"disabled": True}},
            "storage": {"filesystem": {"rootdirectory": str(folder)}, "delete": {"enabled": True}},
            "http": {"addr": self.host, "relativeurls": True},
        }
        if password:
            (folder / "passwords").write_text(_PASSWORDS)
            settings["auth"] = {"htpasswd": {"realm": "test", "path": str(folder / "passwords")}}
        (folder / "config.yml").write_text(json.dumps(settings))
        command = [tool("docker-registry"), "serve", folder / "config.yml"]
        with (folder / "log").open("w") as log:
            # It would take any REGISTRY_ variable for a setting.
            self.process = subprocess.Popen(command, stdout=log, stderr=log, env={})
        self.http = httpx.Client(
            base_url=f"http://{self.host}/v2/", auth=(USER, PASSWORD), trust_env=False
        )
        while True:
            assert self.process.poll() is None, (folder / "log").read_text()
            try:
                self.http.get("")
                return
            except httpx.ConnectError:
                time.sleep(0.02)

    def tags(self, name):
        return sorted(self.http.get(f"team/{name}/tags/list").json().get("tags") or [])

    def manifest(self, name, reference):
        kinds = ("oci.image.manifest.v1", "oci.image.index.v1", "docker.distribution.manifest.v2")
        accept = ", ".join(f"application/vnd.{kind}+json" for kind in kinds)
        return self.http.get(f"team/{name}/manifests/{reference}", headers={"Accept": accept})

    def digest(self, name, reference):
        return self.manifest(name, reference).headers.get("Docker-Content-Digest")

    def layers(self, name, reference):
        return {
            one["digest"]: one["size"] for one in self.manifest(name, reference).json()["layers"]
        }

    def close(self):
        self.http.close()
        self.process.kill()
        self.process.wait()
