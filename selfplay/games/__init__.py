"""The built-in games. Each is found by name, like a plug-in."""
