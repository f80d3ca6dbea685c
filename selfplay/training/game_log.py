"""Whole training games, in the form of `selfplay match --save-games`, with each step's rewards."""

from typing import Any

from selfplay.methods.scheme import Played
from selfplay.rules.task import Task


def logged_games(task: Task, played: Played, before: int, every: int) -> list[dict[str, Any]]:
    """Those of `played` whose numbers are multiples of `every`, with so many games `before`."""
    episodes = played.episodes
    due = range(-(before + 1) % every, len(episodes.lengths), every)
    moves = episodes.games() if due else []
    return [
        {
            "game": task.name,
            "settings": task.settings,
            "episode": before + game + 1,
            "players": [played.names[index] for index in played.lineups[game]],
            "moves": moves[game],
            "returns": episodes.returns[game].tolist(),
            "rewards": episodes.rewards[: episodes.lengths[game], game].tolist(),
        }
        for game in due
    ]
