"""Temporal-difference learning of afterstates' values, as in TD-Gammon."""
