"""The kinds of player that the core provides."""
