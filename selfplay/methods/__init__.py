"""The interfaces that agents and schemes implement."""
