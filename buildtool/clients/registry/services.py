"""What the hosted registries ask of a client, beyond the distribution specification.

A `{name}` in a text is filled with `host`, `address`, `repository`, its first two words `first`
and `second`, or the `region` in the host's name.
"""

import re
from dataclasses import dataclass

from buildtool.clients.registry.address import Address
from buildtool.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Service:
    """A kind of registry. The defaults describe one that follows the specification."""

    name: str = ""
    # A pattern for its hosts.
    hosts: str = ""
    # The `service` in its token challenge, which identifies a self-hosted instance.
    token_service: str = ""

    # The path prefix that it requires: as shown to the user, and as a pattern.
    path_form: str = ""
    path_pattern: str = ".*"
    # It wants each blob in the one PUT that ends an upload.
    monolithic: bool = False
    has_referrers: bool = True
    # Anyone can read a repository that a push creates, unless its owner has arranged otherwise.
    public_by_default: bool = False

    # Next steps.
    when_denied: str = "`docker login {host}` as a user who may use {address}"
    when_missing: str = "create {repository} in the registry, or correct the path in {address}"
    when_immutable: str = "exempt that tag from the registry's immutability rule"
    when_limited: str = "wait and run it again; what has arrived is not sent twice"
    when_broken: str = "run it again; the layers that are complete are not sent twice"
    when_public: str = "push to a private registry"

    def fill(self, text: str, address: Address, repository: str = "") -> str:
        """Return one of the texts above, for this address and repository."""
        match = re.fullmatch(self.hosts, address.host)
        first, second, *_ = [*repository.split("/"), ""]
        return text.format(
            host=address.host,
            address=address,
            repository=repository,
            first=first,
            second=second,
            region=match.groupdict().get("region") if match else "",
        )

    def require_path(self, address: Address) -> None:
        """Refuse a path that the registry would answer with a misleading "denied"."""
        if not re.fullmatch(self.path_pattern, address.path):
            raise InputError(
                f"{self.name} cannot hold repositories under {address}",
                next_step=f"write {address.host}/{self.path_form}; buildtool adds the project",
            )


DOCKER_HUB = Service(
    name="Docker Hub",
    hosts=r"(index\.|registry-1\.)?docker\.io|registry\.hub\.docker\.com",
    path_form="NAMESPACE",
    path_pattern="[^/]+",
    public_by_default=True,
    when_denied="`docker login` as a member of {address}, with a token that may read and write; "
    "a repository that does not exist is denied too",
    when_limited="wait, or `docker login` to an account with a higher limit: "
    "Docker Hub counts each manifest that is read as a pull",
    when_public="make {repository} private in its settings on Docker Hub",
)
GHCR = Service(
    name="GHCR",
    hosts=r"ghcr\.io",
    path_form="OWNER",
    path_pattern=".+",
    # It refuses a PATCH of more than 4 MiB that states its length.
    monolithic=True,
    # It redirects that request to a web page with a strict rate limit.
    has_referrers=False,
    when_denied="`docker login {host}` with a classic token that has read:packages, or "
    "write:packages to push; in a workflow, grant `packages: write`, and add the repository "
    "under 'Manage Actions access' in the package's settings",
    when_broken="run it again; GHCR ends an upload after 10 minutes, and takes no layer over 10 GB",
)
ECR = Service(
    name="ECR",
    hosts=r"\d+\.dkr[.-]ecr(-fips)?\.(?P<region>[a-z0-9-]+)\.(amazonaws\.com(\.cn)?|on\.aws)",
    # It misreports how much of an upload it holds, so none can be resumed.
    monolithic=True,
    when_denied="`aws ecr get-login-password --region {region} | docker login --username AWS "
    "--password-stdin {host}`, as a role whose IAM policy covers {address}",
    when_missing="aws ecr create-repository --region {region} --repository-name {repository}",
    when_immutable="aws ecr put-image-tag-mutability --region {region} "
    "--repository-name {repository} --image-tag-mutability MUTABLE",
)
ECR_PUBLIC = Service(
    name="ECR Public",
    hosts=r"public\.ecr\.aws",
    path_form="ALIAS",
    path_pattern=".+",
    monolithic=True,
    public_by_default=True,
    when_denied="aws ecr-public get-login-password --region us-east-1 | "
    "docker login --username AWS --password-stdin {host}",
)
ARTIFACT_REGISTRY = Service(
    name="Artifact Registry",
    hosts=r"(?P<region>[a-z0-9-]+)-docker\.pkg\.dev",
    path_form="GOOGLE-PROJECT/REPOSITORY",
    path_pattern=".+/.+",
    monolithic=True,
    when_denied="`gcloud auth configure-docker {host}`, for an account with "
    "roles/artifactregistry.reader, or roles/artifactregistry.writer to push",
    when_missing="gcloud artifacts repositories create {second} --repository-format=docker "
    "--location={region} --project={first}",
    when_immutable="gcloud artifacts repositories update {second} --no-immutable-tags "
    "--location={region} --project={first}",
)
# Artifact Registry under its predecessor's names, where the path is only the project.
GCR = Service(
    name="Artifact Registry",
    hosts=r"([a-z]+\.)?gcr\.io",
    monolithic=True,
    when_denied=ARTIFACT_REGISTRY.when_denied,
)
GITLAB = Service(
    name="GitLab",
    hosts=r"registry\.gitlab\.com",
    token_service="container_registry",
    when_denied="check that {address} starts with the path of a GitLab project, and "
    "`docker login {host}` with a token that has read_registry, and write_registry to push",
)
HARBOR = Service(
    name="Harbor",
    token_service="harbor-registry",
    when_missing="create the project {first} in Harbor, or correct the path in {address}",
)
SERVICES = [DOCKER_HUB, GHCR, ECR, ECR_PUBLIC, ARTIFACT_REGISTRY, GCR, GITLAB, HARBOR]


def find_service(host: str, token_service: str | None = None) -> Service:
    """Return the kind of registry that a host is, or the standard one."""
    for service in SERVICES:
        if re.fullmatch(service.hosts, host):
            return service
    for service in SERVICES:
        if token_service and token_service == service.token_service:
            return service
    return Service(name=host)
