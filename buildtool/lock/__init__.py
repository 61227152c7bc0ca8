"""Locks: their format, resolving them, and telling when they are stale."""
