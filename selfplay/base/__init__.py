"""Plumbing that knows nothing of games or learning. It never imports torch."""
