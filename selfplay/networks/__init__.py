"""The network behind every agent: a body, then an output for each action and for the value."""
