"""Moved to `iteration`."""
