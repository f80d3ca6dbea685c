"""The contract of an adapter: a game goes here as it does in its library's own loop.

Our side plays as training does, with games side by side in environments that have been used before.
The library's side plays each again, alone, in a new one.
"""

from collections.abc import Callable, Sequence
from contextlib import closing
from time import perf_counter
from typing import Any

import numpy as np

from selfplay.adapters import gym, openspiel, pettingzoo
from selfplay.adapters.global_generators import seeded
from selfplay.adapters.maker import Maker, recognise
from selfplay.adapters.task import AdaptedTask
from selfplay.base.errors import SelfplayError
from selfplay.checks import own_loops
from selfplay.checks.own_loops import Native, Prompt, Trace
from selfplay.players.simple import RandomPlayer
from selfplay.rollouts.episodes import Episodes, Experience
from selfplay.rollouts.rollout import rollout
from selfplay.rules.masks import as_mask
from selfplay.rules.task import Task

Loop = Callable[[Any, int, Sequence[Any], Native], Trace]
GAMES, STEPS = 20, 1200  # the most of each, over all games
LONGEST = 600  # steps of one game
SECONDS = 0.8  # after which the games are cut short. Playing them again takes several times that


def slow_random_games(task: Task, seed: int = 0) -> Episodes:
    """As many as are soon played, in environments that have been used before."""
    rng = np.random.default_rng(seed)
    games = int(np.clip(STEPS / max(1, task.profile.length), 2, GAMES))
    lineups = np.zeros((games, task.spec.seats), np.int64)
    rollout(task, [RandomPlayer()], lineups, rng, steps=3)
    end = perf_counter() + SECONDS
    return rollout(
        task, [RandomPlayer()], lineups, rng, [0], steps=LONGEST, stop=lambda: perf_counter() > end
    )


def check_own_loop(task: AdaptedTask, seed: int = 0) -> int:
    """Gives the number of games that went alike: none, if the library has no loop for this kind."""
    make = task.host.make
    assert isinstance(make, Maker)
    with closing(recognise(make.made(), make.env_type)) as example:
        loop = _loop_for(example)
    if loop is None:
        return 0
    played = slow_random_games(task, seed)
    ours = played.experience(0)
    for game, moves in enumerate(played.games()):
        reset_seed, *later = moves if task.spec.seeded else [0, *moves]
        env = make.made()
        with closing(recognise(env, make.env_type)), seeded(reset_seed):
            theirs = loop(env, reset_seed, later, task.host.coding.native)
        difference = _difference(task, ours.only(ours.game == game), game, theirs)
        if difference:
            raise SelfplayError(
                f"{task.name} plays otherwise here than in its library's own loop: {difference}, "
                f"with the moves {moves!s:.200}. Its luck must come from the seed of `reset` "
                "alone (game.seeded=true, if that is rare), and nothing may outlast a game"
            )
    return len(played.lengths)


def _loop_for(example: Any) -> Loop | None:
    if isinstance(example, gym.Gym):
        return own_loops.gym_loop if example.seats == 1 and not example.old else None
    loops: dict[type, Loop] = {
        openspiel.OpenSpiel: own_loops.openspiel_loop,
        pettingzoo.AEC: own_loops.aec_loop,
        pettingzoo.Parallel: own_loops.parallel_loop,
    }
    return loops.get(type(example))


def _difference(task: AdaptedTask, ours: Experience, game: int, theirs: Trace) -> str | None:
    """The first, in words."""
    prompts = sorted(theirs.prompts, key=lambda prompt: (prompt.time, prompt.seat))
    for row, prompt in zip(ours.played, prompts, strict=False):
        difference = _in_one_decision(task, ours, row, prompt)
        if difference:
            return f"at step {prompt.time} {difference}"
    if len(ours.played) != len(prompts):
        return f"it has {len(ours.played)} decisions here and {len(prompts)} there"
    returns = ours.episodes.returns[game]
    if not np.allclose(returns, theirs.returns, rtol=1e-3, atol=1e-3 * task.reward_unit):
        return f"the returns are {returns} here and {theirs.returns} there"
    seats = set(ours.seat[ours.played].tolist())
    terminal = seats - set(ours.seat[ours.closing].tolist())
    if terminal != seats & theirs.terminated:
        there = sorted(seats & theirs.terminated)
        return f"the rules end it for the seats {sorted(terminal)} here and {there} there"
    return None


def _in_one_decision(task: AdaptedTask, ours: Experience, row: int, theirs: Prompt) -> str | None:
    if (ours.time[row], ours.seat[row]) != (theirs.time, theirs.seat):
        return f"seat {ours.seat[row]} decides here and seat {theirs.seat} there"
    coding = task.host.coding
    observation = np.zeros(task.spec.inputs, np.float32)
    coding.write(theirs.seat, theirs.observation, observation)
    if not np.allclose(observation, ours.observations[row], rtol=1e-5):
        return f"seat {theirs.seat} sees something else"
    if theirs.mask is not None:
        legal = np.zeros(task.spec.actions, np.bool_)
        coding.allow(theirs.seat, as_mask(theirs.mask), legal)
        if not np.array_equal(legal, ours.legal[row]):
            return f"seat {theirs.seat} has other legal moves"
    return None
