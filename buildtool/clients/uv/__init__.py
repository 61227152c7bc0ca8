"""The package indexes: where they are, which releases fit a target, and where their files lie."""

from buildtool.clients.uv.cutoff import Cutoff
from buildtool.clients.uv.failures import WORKAROUND, CredentialsError, UnsatisfiableError
from buildtool.clients.uv.no_builds import Metadata, MetadataNeededError
from buildtool.clients.uv.program import run_uv, uv_environment
from buildtool.clients.uv.query import MACHINES, glibc_minor
from buildtool.clients.uv.releases import Offer, Release
from buildtool.clients.uv.resolver import Access, resolve
from buildtool.clients.uv.settings import INDEX_VARIABLES

__all__ = [
    "INDEX_VARIABLES",
    "MACHINES",
    "WORKAROUND",
    "Access",
    "CredentialsError",
    "Cutoff",
    "Metadata",
    "MetadataNeededError",
    "Offer",
    "Release",
    "UnsatisfiableError",
    "glibc_minor",
    "resolve",
    "run_uv",
    "uv_environment",
]
