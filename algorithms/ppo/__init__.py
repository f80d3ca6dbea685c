"""Proximal Policy Optimisation."""

from selfplay.base.old_paths import forwarder

__getattr__ = forwarder(__name__)  # this was once a module
