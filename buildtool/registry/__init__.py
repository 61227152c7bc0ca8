"""Registries: pushing, publishing and pulling."""
