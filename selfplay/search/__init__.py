"""The one search: batched Monte Carlo tree search, for any task that can copy its state."""
