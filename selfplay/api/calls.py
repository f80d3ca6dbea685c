"""Moved to the modules below."""

from selfplay.api.arguments import task_for as task_for
from selfplay.api.exploitability import exploit as exploit
from selfplay.api.matches import match as match
from selfplay.api.rankings import rank as rank
from selfplay.api.rankings import rank_table as rank_table
from selfplay.api.training import train as train
