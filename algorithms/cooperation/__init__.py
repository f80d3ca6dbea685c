"""Agents for social dilemmas."""
