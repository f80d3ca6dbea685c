"""Games as people see them, and playing an agent in a browser or a terminal."""
