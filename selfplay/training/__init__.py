"""The one training loop, and what it keeps, saves and measures."""
