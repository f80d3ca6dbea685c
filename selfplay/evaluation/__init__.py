"""Measuring players: plain functions that never train."""
