"""Naming the cause of a failure from its log."""

from buildtool.explain.findings import Diagnosis, describe
from buildtool.explain.logs import explain_logs
from buildtool.explain.scanner import Scanner
from buildtool.explain.signatures import Signatures, load_signatures

__all__ = ["Diagnosis", "Scanner", "Signatures", "describe", "explain_logs", "load_signatures"]
