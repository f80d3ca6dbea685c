"""Each agent's defaults: its table of presets, and how their sizes are fitted to a game."""
