"""Moved to `event_files`."""

from selfplay.training.event_files import EventWriter

Charts = EventWriter
