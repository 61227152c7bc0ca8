"""Naming the cause of a failure from its log."""

from buildtool.explain.findings import Diagnosis, describe
from buildtool.explain.scanner import Scanner
from buildtool.explain.signatures import Signatures, load_signatures

__all__ = ["Diagnosis", "Scanner", "Signatures", "describe", "load_signatures"]
