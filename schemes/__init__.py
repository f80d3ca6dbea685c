"""The built-in schemes. Each is found by name, like a plug-in."""
