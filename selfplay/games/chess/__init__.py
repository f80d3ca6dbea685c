"""Chess, by the full rules."""
