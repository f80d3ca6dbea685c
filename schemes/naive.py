"""Naive self-play."""

from selfplay.methods.scheme import Scheme


class Naive(Scheme):
    """The learner fills every seat and learns from them all. Nothing is archived."""
