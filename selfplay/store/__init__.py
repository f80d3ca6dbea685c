"""Runs and their players on disk, and finding a player by name."""
