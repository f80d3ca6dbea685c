"""Outside environments as tasks. Workers import this package, so nothing here imports torch."""
