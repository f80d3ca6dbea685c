"""Trains on a game of each outside library, with default settings. Needs the `dev` extra.

python benchmarks/environments.py [--time 30s] [GAME ...]
"""

import argparse
import tempfile

import machine

import selfplay
from selfplay.training.yardstick import YARDSTICKS

GAMES = [
    "pettingzoo:tictactoe_v3",
    "pettingzoo:connect_four_v3",
    "pettingzoo:leduc_holdem_v4",
    "pettingzoo:simple_speaker_listener_v4",
    "openspiel:breakthrough(rows=6,columns=6)",
    "openspiel:pig",
    "openspiel:liars_dice",
    "openspiel:goofspiel",
    "gym:CartPole-v1",
    "gym:Pendulum-v1",
    "gym:Connect4-v0",
]


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("games", nargs="*", default=GAMES)
    parser.add_argument("--time", default="30s")
    parser.add_argument("--agent", default="ppo")
    arguments = parser.parse_args()
    print(machine.describe())
    for game in arguments.games:
        with tempfile.TemporaryDirectory() as out:
            options = {"time": arguments.time, "checkpoints": 1, "benchmark_games": 200}
            run = selfplay.train(game, arguments.agent, out=out, quiet=True, **options)
        first, last = run.history[0], run.history[-1]
        name = [name for name in last if name.startswith(YARDSTICKS)][-1]
        print(
            f"{game:42}{run.episodes:8,} games  {name} {first[name]:.2f} to {last[name]:.2f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
