"""Speed on Connect Four beside peers, on the same single core. Needs `pip install ".[peers]"`.

    python benchmarks/speed.py [WORK ...]

Run it on a quiet machine. The two sides take turns, and each gives its median. A peer with
several settings is given its fastest. The first call, which compiles, is reported apart.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

if hasattr(os, "sched_setaffinity"):  # before any library counts the cores
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

import machine
import numpy as np
import peers
import torch

import selfplay
from selfplay.cli.printing import table
from selfplay.networks.bodies import StandardBody
from selfplay.networks.fused import fastest
from selfplay.networks.network import Layout, Network
from selfplay.players.files import save_player
from selfplay.players.network import NetworkPlayer
from selfplay.players.searching import PlayoutPlayer
from selfplay.rollouts.rollout import rollout
from selfplay.search.evaluators import CACHE_BYTES, NetworkEvaluator, Playouts
from selfplay.search.search import Search, search

TASK = selfplay.make_task("connect4")
RNG = np.random.default_rng(0)
GAMES = 1024
PPO = {
    "network": {"body": "mlp", "width": 128, "depth": 2},
    "batch_size": 1024,
    "optimiser": "adam",
}


def openings(count):
    """Six random moves each: too few to end a game, and enough that hardly two are alike."""
    moves = RNG.integers(7, size=(count, 6))
    return moves, np.concatenate([TASK.replay(row).state for row in moves])


def searching(states, make_evaluator, settings):
    def work():
        search(TASK, states, make_evaluator(), settings, RNG)
        return len(states) * settings.simulations

    return work


class Zeros(Network):
    def infer(self, observations, memory=None):
        out = np.zeros((len(observations), 8), np.float32)
        return out[:, :7], out[:, 7:]


def guided_search(kind, shortcuts=False, eight_bits=False):
    moves, states = openings(1024)
    layout = Layout(
        body=StandardBody(width=256, depth=3), observation=(2, 6, 7), actions=7, head="bounded"
    )
    network = kind(layout).initialise(RNG).requires_grad_(False)
    dense = [] if kind is Zeros else [*network.body, network.head]
    layers = [(layer.weight.numpy(), layer.bias.numpy()) for layer in dense]
    network = network if kind is Zeros else fastest(network, eight_bits)
    # Without the shortcuts, the cache and proofs, both sides evaluate as many leaves.
    settings = Search(simulations=32, solve=shortcuts)
    ours = searching(states, lambda: NetworkEvaluator(network, CACHE_BYTES * shortcuts), settings)
    return ours, [peers.mctx_search(moves, 32, layers, policy) for policy in ("gumbel", "puct")]


def playout_search(count):
    moves, states = openings(count)
    ours = searching(states, lambda: Playouts(RNG), PlayoutPlayer.yardstick(1000).search)
    return ours, [peers.openspiel_mcts(moves, 1000)]


def random_play():
    players, lineups = [selfplay.load("random")], np.zeros((1024, 2), np.int64)

    def ours():
        return sum(rollout(TASK, players, lineups, RNG).lengths.sum() for _ in range(10))

    return ours, [peers.pgx_random_play(1024)]


def training(scheme, players=0, epochs=1, resumed=False):
    """Each call trains a new run for a few iterations, and times all but the first."""
    scratch = tempfile.TemporaryDirectory()
    stock = Path(scratch.name)
    layout = Layout(body=StandardBody(**PPO["network"]), observation=(2, 6, 7), actions=7)
    for index in range(players):
        player = NetworkPlayer(Network(layout).initialise(RNG), None)
        save_player(player, stock / "players" / f"{index}.pt")
    settings = {"agent": PPO | {"games_per_iteration": GAMES, "epochs": epochs}}
    if players:
        settings["scheme"] = {"opponents": stock / "players", "benchmark": False}

    def work(_keep=scratch):
        marks = []

        def mark(context):
            marks.append((time.perf_counter(), context.metrics["PerEpisode/length"] * GAMES))
            if len(marks) == 9:
                context.stop()

        options = {"episodes": 10**6, "checkpoints": 1, "baselines": [], "quiet": True}
        options |= {"out": tempfile.mkdtemp(dir=stock), "settings": settings}
        if resumed:  # after which no opponent is in memory
            selfplay.train(TASK, "ppo", scheme, callbacks=[selfplay.Context.stop], **options)
        selfplay.train(TASK, "ppo", scheme, callbacks=[mark], **options)
        return sum(steps for _, steps in marks[1:]), marks[-1][0] - marks[0][0]

    return work


def ppo(epochs):
    return training("naive", epochs=epochs), [peers.sb3_ppo(128, PPO["batch_size"], epochs)]


WORK = {
    "search-int8": ("Pgx + mctx", lambda: guided_search(Network, eight_bits=True)),
    "search-mlp": ("Pgx + mctx", lambda: guided_search(Network)),
    "search-mlp-cached": ("Pgx + mctx", lambda: guided_search(Network, shortcuts=True)),
    "search-zeros": ("Pgx + mctx", lambda: guided_search(Zeros)),
    "mcts": ("OpenSpiel C++", lambda: playout_search(100)),
    "mcts-single": ("OpenSpiel C++", lambda: playout_search(1)),
    "random-play": ("Pgx", random_play),
    "ppo": ("sb3-contrib", lambda: ppo(epochs=1)),
    "ppo-4-epochs": ("sb3-contrib", lambda: ppo(epochs=4)),
    "menagerie": ("ours, 1 player", lambda: (training("fixed", 1000), [training("fixed", 1)])),
    "menagerie-resumed": (
        "ours, 1 player",
        lambda: (training("fixed", 1000, resumed=True), [training("fixed", 1)]),
    ),
}


def timed(work):
    """(units a second, seconds). A workload may time a part of itself."""
    start = time.perf_counter()
    done = work()
    elapsed = time.perf_counter() - start
    return done[0] / done[1] if isinstance(done, tuple) else done / elapsed, elapsed


def main():
    torch.set_num_threads(1)
    print(machine.describe())
    rows = [["work", "ours /s", "peer", "peer /s", "ratio", "first call: ours", "peer"]]
    for name in sys.argv[1:] or WORK:
        peer, build = WORK[name]
        ours, theirs = build()
        sides = [ours, *theirs]
        first = [timed(side)[1] for side in sides]
        rates = np.median([[timed(side)[0] for side in sides] for _ in range(5)], axis=0)
        best = 1 + rates[1:].argmax()
        figures = f"{rates[best]:,.0f}", f"{rates[0] / rates[best]:.2f}"
        rows.append(
            [name, f"{rates[0]:,.0f}", peer, *figures, f"{first[0]:.1f} s", f"{first[best]:.1f} s"]
        )
    print(table(rows))


if __name__ == "__main__":
    main()
