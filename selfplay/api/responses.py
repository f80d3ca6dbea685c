"""A lower bound on exploitability, from best responses that are trained within a budget."""

import math
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from selfplay.base.errors import SelfplayError
from selfplay.evaluation.exploitability import Exploitability
from selfplay.evaluation.matches import Match, play_match
from selfplay.players.player import Player
from selfplay.rules.task import Task
from selfplay.training.loop import run_plan
from selfplay.training.plan import make_plan

USUAL_SECONDS = 15


def lower_bound(
    task: Task, player: Player, agent: str, responses: int, games: int, seed: int, **options: Any
) -> Exploitability:
    """For each seat, train `responses` against `player` and score the best of them afresh.

    A response that has failed to learn is worth less than the player's own play, which anyone can
    copy, so no seat's gain counts as negative.
    """
    spec, rng = task.spec, np.random.default_rng(seed)
    if spec.seats < 2 or player.seats:
        why = f"{player.name} has only one role" if player.seats else f"{task.name} has one seat"
        raise SelfplayError(f"exploitability needs a player in each of several seats, and {why}")
    if not 1 <= responses <= 100:
        raise SelfplayError(f"responses must be from 1 to 100, got {responses}")

    def score(response: Player, seat: int) -> Match:
        return play_match(task, [response, player], games, rng, opening=0, only_seat=seat)

    own, best = [score(player, seat) for seat in range(spec.seats)], []
    for seat in range(spec.seats):
        seeds = rng.integers(2**31, size=responses).tolist()
        trained = [_response(task, player, agent, seat, seed=each, **options) for each in seeds]
        if responses > 1:  # chosen on other games than it is scored on, or luck would flatter it
            trained.sort(key=lambda response: -score(response, seat).returns[0])
        best.append(score(trained[0], seat))
    values = [match.returns[0] for match in own]
    if spec.duel:
        values = [(values[0] - values[1]) / 2, (values[1] - values[0]) / 2]
    earned = [max(match.returns[0], value) for match, value in zip(best, values, strict=True)]
    margin = math.hypot(*(match.return_margin for match in best + own * (not spec.duel)))
    gain = sum(earned) - sum(values)
    return Exploitability(gain / spec.seats, gain, earned, values, False, margin / spec.seats)


def _response(
    task: Task, player: Player, agent: str, seat: int, quiet: bool, **options: Any
) -> Player:
    given = {key: value for key, value in options.items() if value is not None}
    budget = {} if {"episodes", "time"} & given.keys() else {"time": USUAL_SECONDS}
    # One benchmark round, and no yardstick: all the time goes to the response.
    scheme = {"against": [player], "seat": seat, "training_episodes": 10**12}
    settings = {"scheme": scheme, "checkpoints": 1, "baselines": [], **budget, **given}
    with TemporaryDirectory() as scratch:
        plan = make_plan(task, agent, "fixed", Path(scratch), settings, f"response-in-seat-{seat}")
        return run_plan(plan, quiet=quiet).player()
