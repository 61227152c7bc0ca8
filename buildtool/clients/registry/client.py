"""Reading and writing manifests, tags and blobs, by the OCI distribution specification."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from io import BytesIO
from typing import IO, Any

import httpx

from buildtool.clients.registry.address import Address
from buildtool.clients.registry.session import DeniedError, Session, TransientError
from buildtool.clients.registry.upload import Blob, Upload
from buildtool.clients.retry import Retry, polls
from buildtool.errors import CheckError, HostError, UnreachableError
from buildtool.formats.oci import formats

_MANIFESTS = (formats.MANIFEST, formats.INDEX, formats.DOCKER_MANIFEST, formats.DOCKER_INDEX)
_ACCEPT = {"Accept": ", ".join(_MANIFESTS)}
_LARGEST_DOCUMENT = 256 << 20


class InvalidManifestError(HostError):
    """The registry does not take a manifest of this form."""


@dataclass(frozen=True, kw_only=True)
class Manifest:
    data: bytes
    media_type: str

    @property
    def digest(self) -> str:
        return formats.digest_of(self.data)

    @property
    def descriptor(self) -> formats.Json:
        return formats.descriptor(self.media_type, self.data)

    @property
    def document(self) -> Any:
        return json.loads(self.data)


class Registry:
    """A client for one registry. A repository's `name`, such as `olmo`, omits the path prefix."""

    def __init__(self, address: Address) -> None:
        self.address = address
        self.session = Session(address)

    def __str__(self) -> str:
        return str(self.address)

    @property
    def is_plain(self) -> bool:
        """Tell whether the registry is reached over HTTP, without TLS."""
        return self.session.base.scheme == "http"

    def require_writable(self, name: str) -> None:
        """Start an upload and cancel it, so that missing credentials show before a build."""
        self.session.service.require_path(self.address)
        self._upload(name).rehearse()

    def manifest(self, name: str, reference: str) -> Manifest | None:
        """Return the manifest under a tag or a digest, or None if there is none."""
        response = self.get(name, f"manifests/{reference}", headers=_ACCEPT)
        if response is None:
            return None
        media_type = response.headers.get("Content-Type", "").partition(";")[0]
        found = Manifest(data=response.content, media_type=media_type)
        if ":" in reference and found.digest != reference:
            raise self._digest_mismatch(name, reference)
        return found

    def has_manifest(self, name: str, reference: str) -> bool:
        """Ask with HEAD, which Docker Hub does not count as a pull."""
        return self._head(name, reference).is_success

    def wait_for_manifest(self, name: str, reference: str) -> None:
        """Wait until what was just pushed can be read, which takes Docker Hub and GHCR seconds."""
        for _ in polls():
            with suppress(DeniedError):
                if self.has_manifest(name, reference):
                    return
        image = self.address.image(name, reference)
        raise self.session.broken(f"{image} was pushed, but cannot be read")

    def put_manifest(self, name: str, tag: str | None, manifest: Manifest) -> httpx.Response:
        """Store a manifest. This is what names an image, so it is the last request of a push."""
        reference = tag or manifest.digest
        try:
            return self._put_manifest(name, reference, manifest)
        except (TransientError, UnreachableError):
            raise
        except HostError:
            # Most registries refuse to write an immutable tag again, even with the same content.
            with suppress(HostError):
                existing = self._head(name, reference)
                if tag and existing.headers.get("Docker-Content-Digest") == manifest.digest:
                    return existing
            raise

    def _put_manifest(self, name: str, reference: str, manifest: Manifest) -> httpx.Response:
        response = self.session.request(
            "PUT",
            f"{self.address.repository(name)}/manifests/{reference}",
            self._upload(name).scopes,
            headers={"Content-Type": manifest.media_type},
            body=manifest.data,
        )
        if response.is_success:
            return response
        error = self.session.failure(f"store {name}:{reference}", response)
        # ECR's answer to a manifest that it cannot parse is 405.
        if response.status_code in (400, 405, 415):
            raise InvalidManifestError(
                error.message, detail=error.detail, next_step=error.next_step
            )
        raise error

    def _head(self, name: str, reference: str) -> httpx.Response:
        repository = self.address.repository(name)
        target = f"{repository}/manifests/{reference}"
        scopes = [f"repository:{repository}:pull"]
        return self.session.request("HEAD", target, scopes, headers=_ACCEPT)

    def tags(self, name: str) -> list[str]:
        with self.reading(f"the tags of {name}"):
            pages = self.pages(name, "tags/list")
            return sorted(str(tag) for page in pages for tag in page["tags"] or ())

    def pages(self, name: str, path: str, **options: Any) -> Iterator[Any]:
        """Yield each page of a listing. A listing that does not exist has no pages."""
        response = self.get(name, path, **options)
        # A faulty registry may link to a page that it has already given.
        seen = set()
        while response is not None and response.url not in seen:
            seen.add(response.url)
            yield response.json()
            link = response.links.get("next", {}).get("url")
            response = self.get(name, response.url.join(link)) if link else None

    def put_blob(self, name: str, blob: Blob, mount_from: str | None = None) -> bool:
        """Get a blob into the repository, and tell whether it had to be uploaded."""
        return self._upload(name).send(blob, mount_from and self.address.repository(mount_from))

    def put_bytes(self, name: str, media_type: str, data: bytes) -> formats.Json:
        """Store `data` as a blob, and return its descriptor."""
        blob = Blob(digest=formats.digest_of(data), size=len(data), read=lambda n: [data[n:]])
        self.put_blob(name, blob)
        return formats.descriptor(media_type, data)

    def obtain(self, name: str, digest: str, mount_from: str | None) -> bool:
        """Tell whether the repository has the blob, after trying to mount it if it has not."""
        return self._upload(name).obtain(digest, mount_from and self.address.repository(mount_from))

    def read_blob(self, name: str, descriptor: formats.Json) -> bytes:
        if descriptor["size"] > _LARGEST_DOCUMENT:
            raise ValueError(f"{descriptor['digest']} is too large")
        buffer = BytesIO()
        self.copy_blob(name, descriptor, buffer)
        return buffer.getvalue()

    def copy_blob(self, name: str, descriptor: formats.Json, out: IO[bytes]) -> None:
        """Download a blob into `out`, and check its digest."""
        out.writelines(self.blob_chunks(name, descriptor))

    def blob_chunks(self, name: str, descriptor: formats.Json) -> Iterator[bytes]:
        """Yield a blob, resuming after a broken connection. A wrong digest raises at its end."""
        digest = f"sha256:{formats.hex_of(descriptor['digest'])}"
        size = descriptor["size"]
        checksum = hashlib.sha256()
        received = 0
        retry = Retry()
        while received < size:
            headers = {"Range": f"bytes={received}-"} if received else {}
            response = self.get(name, f"blobs/{digest}", headers=headers, stream=True)
            if response is None:
                raise HostError(f"{self} has lost a blob of {name}", next_step="push it again")
            resumed = response.status_code == 206
            repeated = 0 if resumed else received
            try:
                with closing(response):
                    for sent in response.iter_raw():
                        chunk = sent[repeated:]
                        repeated -= len(sent) - len(chunk)
                        checksum.update(chunk)
                        received += len(chunk)
                        if received > size:
                            break
                        yield chunk
                break
            except httpx.RequestError as error:
                # What a registry cannot resume from is no progress.
                if resumed:
                    retry.record_progress(received)
                if not retry.wait():
                    raise self.session.broken(str(error)) from error
        if f"sha256:{checksum.hexdigest()}" != digest:
            raise self._digest_mismatch(name, digest)

    def get(self, name: str, path: str | httpx.URL, **options: Any) -> httpx.Response | None:
        """Request a path under a repository. Return None for 404, and raise for other errors."""
        repository = self.address.repository(name)
        target = f"{repository}/{path}" if isinstance(path, str) else path
        response = self.session.request("GET", target, [f"repository:{repository}:pull"], **options)
        if response.status_code == 404:
            return None
        if not response.is_success:
            raise self.session.failure(f"give {target}", response)
        return response

    @contextmanager
    def reading(self, what: str) -> Iterator[None]:
        """Report an error in parsing the registry's answer as a CheckError about `what`."""
        try:
            yield
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise CheckError(
                f"{what} in {self} cannot be read",
                detail=f"{type(error).__name__}: {error}",
                next_step="check the registry's address, or push it again with this buildtool",
            ) from error

    def _upload(self, name: str) -> Upload:
        return Upload(self.session, self.address.repository(name))

    def _digest_mismatch(self, name: str, digest: str) -> CheckError:
        return CheckError(
            f"{self} sent other bytes than {name}@{digest} names",
            next_step="check the registry's storage, and any proxy in between",
        )
