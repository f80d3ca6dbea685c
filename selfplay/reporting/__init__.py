"""The report: what a run's numbers show, in words and pictures on one page."""
