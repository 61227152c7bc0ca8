"""Telling from its binaries which GPUs an environment runs on. Nothing is imported or run."""
