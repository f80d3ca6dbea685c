"""Moved to `exploitability`."""

from selfplay.api.exploitability import lower_bound as lower_bound
