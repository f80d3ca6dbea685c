"""Finds out by playing what an environment does not declare. The seeds are fixed."""

from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

import numpy as np

from selfplay.base.arrays import Array, Generator, sample
from selfplay.base.errors import EnvironmentFailure, SelfplayError
from selfplay.rules.outcomes import Rivalry
from selfplay.rules.profile import Profile
from selfplay.rules.task import CHANCE, EVERYONE, OVER, Spec, Task
from selfplay.rules.units import Units

GAMES = 32  # for each 300 steps that a probe may take
LONGEST = 500  # moves of one game
REPLAYED = 8  # games


@dataclass
class _Game:
    moves: list[Array] = field(default_factory=list)  # as for `Task.apply`, the seed first
    turns: list[int] = field(default_factory=list)  # this and the rest: after each of them
    rewards: list[Array] = field(default_factory=list)
    seen: list[bytes] = field(default_factory=list)  # by whoever moves next
    legal_counts: list[int] = field(default_factory=list)  # at each decision


@dataclass(frozen=True)
class Findings:
    spec: dict[str, Any]  # fields of `Spec`, the known ones included
    profile: Profile
    replays: bool  # whether a seed and the moves decide a game


def probe(task: Task, known: dict[str, Any], steps: int) -> Findings:
    """`task` is seeded and assumes nothing. What is `known` is kept, and not tested."""
    rng = np.random.default_rng(0)
    games: list[_Game] = []
    moves = 0
    while len(games) < GAMES * steps // 300 and moves < steps:
        games.append(_random_game(task, len(games), rng))
        moves += len(games[-1].moves)

    profile = _profile(games, task.spec)
    found = _with_reward_facts(task.spec, games, known) | {"usual_steps": profile.length}
    if "seeded" not in found:
        found["seeded"] = _seed_matters(task, games)
    if "copyable" not in found:
        found["copyable"] = _copies(task, games[0], rng)
    if "hidden_information" not in found:
        found["hidden_information"] = not _shows_everything(task, games, found, rng)
    replays = all(_repeats(task, game, 100) for game in games[:REPLAYED])
    return Findings(found, profile, replays)


def _profile(games: list[_Game], spec: Spec) -> Profile:
    lengths = [sum(turn > OVER and turn != CHANCE for turn in game.turns) for game in games]
    legal_counts = [count for game in games for count in game.legal_counts]
    entropy = float(np.log(np.maximum(legal_counts, 1)).sum()) / len(games)
    seen = np.array([np.frombuffer(each, np.float32) for g in games for each in g.seen if each])
    units = Units.of(spec, seen, np.concatenate([game.rewards for game in games]))
    branching = fmean(legal_counts or [0])
    rivalry = Rivalry.of(np.array([np.sum(game.rewards, 0) for game in games]))
    return Profile(fmean(lengths), max(lengths), branching, None, entropy, units, rivalry)


def _with_reward_facts(spec: Spec, games: list[_Game], known: dict[str, Any]) -> dict[str, Any]:
    found = dict(known)
    returns = np.array([np.sum(game.rewards, 0) for game in games])
    largest = float(np.abs(returns).max())
    cancel_out = np.abs(returns.sum(1)).max() <= 1e-4 * largest
    # Where random play is never paid, turn-taking for two is the likely sign of a contest.
    contest = largest > 0 or (spec.seats == 2 and not spec.simultaneous)
    found.setdefault("zero_sum", bool(spec.seats > 1 and cancel_out and contest))
    at_the_end = not any(np.any(game.rewards[:-1]) for game in games)
    unit_returns = np.isin(returns, (-1, 0, 1)).all()
    found.setdefault("win_draw_loss", bool(found["zero_sum"] and at_the_end and unit_returns))
    found.setdefault("max_return", largest or 1.0)
    return found


def _seed_matters(task: Task, games: list[_Game]) -> bool:
    """Replays under other seeds: a few far into the game, and more for a rare start."""
    for trial in range(32):
        moves = 100 if trial < 8 else 4
        if not _repeats(
            task, games[trial % len(games)], moves, seed=max(GAMES, len(games)) + trial
        ):
            return True
    return False


def _shows_everything(
    task: Task, games: list[_Game], found: dict[str, Any], rng: Generator
) -> bool:
    """Whether a search, which sees the whole state, would learn nothing that a seat cannot."""
    if task.spec.simultaneous or not found["copyable"]:
        return False
    if task.spec.seats == 1:  # luck that is all in the start, like CartPole's, hides nothing
        return all(_repeats(task, game, 100, rng=rng) for game in games[:16])
    return not found["seeded"] and all(_shows_moves(task, game, rng) for game in games[:2])


def _look(task: Task, states: Array, turn: int) -> bytes:
    """What the mover sees, in a form to compare."""
    return b"" if turn == CHANCE else task.observe(states, np.array([max(turn, 0)]))[0].tobytes()


def _random_game(task: Task, seed: int, rng: Generator) -> _Game:
    game = _Game()
    states = task.start(1)
    move = np.array([[seed]])
    while True:
        rewards, (turn,) = task.apply(states, move)
        game.moves.append(move)
        game.turns.append(int(turn))
        game.rewards.append(rewards[0])
        game.seen.append(_look(task, states, turn))
        if turn <= OVER or len(game.moves) > LONGEST:
            return game
        if turn == CHANCE:
            move = sample(task.chance(states), rng)[None]
            continue
        seats = np.arange(task.spec.seats) if turn == EVERYONE else np.array([turn])
        legal = task.observe(states.repeat(len(seats)), seats)[1]
        any_legal = legal.any(1)
        if not any_legal.all():
            where = f"seat {seats[any_legal.argmin()]} at step {len(game.moves) - 1}"
            raise EnvironmentFailure(f"{task.name} offers no legal move to {where}")
        game.legal_counts += legal.sum(1).tolist()
        controls = task.spec.controls
        move = (controls.uniform(legal, rng)[0] if controls else sample(legal, rng))[None]


def _repeats(
    task: Task, game: _Game, moves: int, seed: int = 0, rng: Generator | None = None
) -> bool:
    """Whether the game begins the same way with `seed` added to its own, or on fresh luck."""
    states = task.start(1)
    for at, move in enumerate([game.moves[0] + seed, *game.moves[1:moves]]):
        rewards, (turn,) = task.branch(states, move, rng) if rng else task.apply(states, move)
        same = turn == game.turns[at] and np.array_equal(rewards[0], game.rewards[at])
        if not (same and _look(task, states, turn) == game.seen[at]):
            return False
    return True


def _copies(task: Task, game: _Game, rng: Generator) -> bool:
    """Whether a copy can take a step, and leave the original to go on as it would have."""
    states = task.start(1)
    for at, move in enumerate(game.moves[:10]):
        try:
            task.branch(states.copy(), move, rng)
        except SelfplayError:
            return False
        turn = task.apply(states, move)[1][0]
        if _look(task, states, turn) != game.seen[at]:
            return False
    return True


def _shows_moves(task: Task, game: _Game, rng: Generator) -> bool:
    """Whether whoever moves next can always tell which move was made."""
    states = task.start(1)
    for move, turn in zip(game.moves[:20], game.turns, strict=False):
        task.apply(states, move)
        if turn < 0 or task.spec.controls:
            continue
        legal = np.flatnonzero(task.observe(states, np.array([turn]))[1])[:8]
        after = states.repeat(len(legal))
        turns = task.branch(after, legal[:, None], rng)[1]
        seen = task.observe(after[turns >= 0], turns[turns >= 0])[0]
        if len(np.unique(seen, axis=0)) < len(seen):
            return False
    return True
