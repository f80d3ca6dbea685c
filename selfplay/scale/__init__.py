"""Work in other processes, and runs in other places."""
