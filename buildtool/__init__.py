"""Locked, validated container images for GPU training projects."""

__version__ = "0.1.0"
