"""The temperature at which a run's result plays, found by trying a few."""

from dataclasses import replace

import numpy as np

from selfplay.evaluation.exploitability import exploitability
from selfplay.evaluation.matches import play_match, verdict
from selfplay.players.network import NetworkPlayer
from selfplay.players.player import Player
from selfplay.training.yardstick import Yardstick

TEMPERATURES = (0.5, 0.25, 0.1)  # at 0, a game without luck would be the same every time
CLEARLY_LESS = 0.95  # of an exploitability


def at_temperature(player: Player, temperature: float | None) -> Player:
    if temperature is None or not isinstance(player, NetworkPlayer):
        return player
    return replace(player, usual_temperature=temperature)


def best_temperature(player: Player, yardstick: Yardstick) -> float | None:
    """The warmest that no colder one clearly improves on. None, if there is nothing to choose.

    A colder player is easier to read, which only exact exploitability can weigh.
    """
    task = yardstick.task
    is_judged = task.contest and len(task.teams) > 1
    if not (is_judged and isinstance(player, NetworkPlayer) and player.usual_temperature):
        return None
    best = player.usual_temperature
    colder = [temperature for temperature in TEMPERATURES if temperature < best]
    tree = yardstick.tree
    if tree:
        least = exploitability(tree, player).exploitability
        for temperature in colder:
            found = exploitability(tree, at_temperature(player, temperature)).exploitability
            if found >= CLEARLY_LESS * least:
                break
            best = temperature
            least = found
        return best

    rng = np.random.default_rng(yardstick.options.seed)
    games = yardstick.games(many=True)
    for temperature in colder:
        players = [at_temperature(player, temperature), at_temperature(player, best)]
        if verdict(play_match(task, players, games, rng), task) == "ahead":
            best = temperature
    return best
