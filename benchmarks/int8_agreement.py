"""How closely a search in int8 agrees with the same search in float32, for a trained network.

    python benchmarks/int8_agreement.py RUN

The positions are from the player's own games.
"""

import sys

import numpy as np

import selfplay
from selfplay.cli.printing import table
from selfplay.networks.fused import describe_path, fastest
from selfplay.players.simple import Exploring
from selfplay.rollouts.rollout import rollout
from selfplay.search.evaluators import NetworkEvaluator
from selfplay.search.search import Search, search

GAMES = 2000


def own_positions(task, player, rng):
    """The states at one random moment of each game."""
    varied = Exploring(player.using(temperature=1), opening=(0, 8))
    played = rollout(task, [varied], np.zeros((GAMES, task.spec.seats), np.int64), rng)
    moments = [moves[: rng.integers(len(moves))] for moves in played.games()]
    return np.concatenate([task.replay(moves).state for moves in moments])


def main():
    player, rng = selfplay.load(sys.argv[1]), np.random.default_rng(0)
    task = selfplay.make_task(player.game.name, **player.game.settings)
    states = own_positions(task, player, rng)
    exact, rounded = (
        search(task, states, NetworkEvaluator(network), Search(simulations=32), rng)
        for network in (player.network, fastest(player.network, eight_bits=True))
    )
    rows = [[describe_path(player.network, eight_bits=True), "same best move", "total variation"]]
    for name, ours, theirs in (
        ("network alone", rounded.priors, exact.priors),
        ("32 simulations", rounded.policy, exact.policy),
    ):
        same = np.mean(ours.argmax(1) == theirs.argmax(1))
        distance = np.abs(ours - theirs).sum(1).mean() / 2
        rows.append([name, f"{same:.1%}", f"{distance:.3f}"])
    print(table(rows))


if __name__ == "__main__":
    main()
