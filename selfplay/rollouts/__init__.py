"""The one loop that plays games, and the record that it leaves."""
