"""The temperature at which a run's result plays, found by trying a few."""

from dataclasses import replace

import numpy as np

from selfplay.evaluation.exploitability import exploitability
from selfplay.evaluation.game_tree import GameTree
from selfplay.evaluation.matches import play_match, verdict
from selfplay.evaluation.ratings import can_rank
from selfplay.players.network import NetworkPlayer
from selfplay.players.player import Player
from selfplay.training.yardstick import Yardstick

TEMPERATURES = (0.5, 0.25, 0.1)  # at 0, a game without luck would be the same every time
MEASURING_SHARE = 0.02  # of the training games, for each temperature
MOST_GAMES = 10_000
CLEARLY_LESS = 0.95  # of an exploitability


def at_temperature(player: Player, temperature: float | None) -> Player:
    if temperature is None or not isinstance(player, NetworkPlayer):
        return player
    return replace(player, usual_temperature=temperature)


def best_temperature(player: Player, yardstick: Yardstick, episodes: int) -> float | None:
    """The usual one, unless a colder one is clearly better. None, if there is nothing to choose.

    A colder player is easier to read, which only exact exploitability can weigh.
    """
    task = yardstick.task
    if not (can_rank(task) and isinstance(player, NetworkPlayer) and player.usual_temperature):
        return None
    usual = player.usual_temperature
    colder = [temperature for temperature in TEMPERATURES if temperature < usual]
    if yardstick.tree:
        return _least_exploitable(player, yardstick.tree, colder)

    games = max(yardstick.games(many=False), min(MOST_GAMES, int(MEASURING_SHARE * episodes)))
    leads = {usual: -np.inf}
    for temperature in colder:
        rng = np.random.default_rng(yardstick.options.seed)  # the same luck for each
        match = play_match(task, [at_temperature(player, temperature), player], games, rng)
        if verdict(match, task) == "ahead":
            leads[temperature] = match.score if task.by_wins else match.returns[0]
    return max(leads, key=leads.__getitem__)


def _least_exploitable(player: NetworkPlayer, tree: GameTree, colder: list[float]) -> float:
    best = player.usual_temperature
    least = exploitability(tree, player).exploitability
    for temperature in colder:
        found = exploitability(tree, at_temperature(player, temperature)).exploitability
        if found >= CLEARLY_LESS * least:
            break
        best = temperature
        least = found
    return best
