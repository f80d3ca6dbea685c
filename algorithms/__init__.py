"""The built-in agents. Each is found by name, like a plug-in."""
