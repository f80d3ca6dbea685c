"""Plark: an aircraft, the Pelican, hunts a hidden submarine, the Panther, on a map of hexagons."""
