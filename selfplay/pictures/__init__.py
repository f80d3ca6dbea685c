"""Positions as text, pictures and films."""
