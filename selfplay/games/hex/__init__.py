"""Hex: join your two edges of a rhombus of hexagons."""
