"""Whether a compiled game is the same game as its `Rules` twin.

The two may draw their luck in different ways. So chance is judged only by what the seats come to
see: the positions that it can lead to and, in a small game, their odds.
"""

import heapq
import math
import pickle
from collections import defaultdict
from collections.abc import Iterator
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from selfplay.adapters.environment import Environment
from selfplay.adapters.listed_luck import ListedEnvironment, Unlistable
from selfplay.adapters.python_game import RulesEnvironment
from selfplay.adapters.rules_task import RulesTask
from selfplay.base.arrays import Array
from selfplay.base.errors import SelfplayError
from selfplay.rules.task import CHANCE, OVER, Position, Task

MOST_POSITIONS = 30_000  # for a proof
GAMES = 100  # otherwise
MOST_TRIES = 20_000  # chance moves, to find the luck that the twin had


class Look(NamedTuple):
    """All that can be seen of a position in which chance is not to move."""

    turn: int
    legal: tuple[int, ...]
    returns: tuple[float, ...]  # once it is over
    observations: tuple[bytes, ...]  # each seat's, until then


class _TooLarge(Exception):
    pass


def check_twin(game: Task, twin: RulesTask) -> str:
    for name in ("seats", "actions", "inputs", "hidden_information"):
        own, other = getattr(game.spec, name), getattr(twin.spec, name)
        if own != other:
            raise SelfplayError(f"{game.name} has {name} of {own}, and {twin.name} of {other}")
    if game.teams != twin.teams:
        raise SelfplayError(f"{game.name} and {twin.name} have other teams")
    try:
        positions = _Proof(game, twin).run()
    except (_TooLarge, Unlistable):
        _compare_random_games(game, twin)
        return f"it plays as {twin.name} in {GAMES} random games; it is too large to prove"
    return f"it equals {twin.name} in all {positions:,} positions, with the same odds"


def _rounded(observation: Any) -> bytes:
    return bytes((np.ravel(observation).astype(np.float32).round(5) + np.float32(0)).tobytes())


def _look_at(position: Position) -> Look:
    if position.done:
        return Look(OVER, (), tuple(np.round(position.returns, 5).tolist()), ())
    seen = tuple(map(_rounded, _observations(position)))
    return Look(position.player, tuple(position.legal_actions), (), seen)


def _observations(position: Position) -> Array:
    seats = np.arange(position.task.spec.seats)
    return position.task.observe(position.state.repeat(len(seats), axis=0), seats)[0]


def _look_into(env: Any) -> Look:
    if env.turn == OVER:
        return Look(OVER, (), tuple(np.round(np.array(env.game.returns(), float), 5).tolist()), ())
    seen = tuple(_rounded(env.observe(seat)[0]) for seat in range(env.game.seats))
    return Look(env.turn, tuple(sorted(env.observe(env.turn)[1])), (), seen)


def _difference(game: Task, moves: list[str], own: Look, other: Look) -> SelfplayError:
    """`own` is the compiled game's."""
    if own.turn != other.turn:
        turns = [
            "the game is over" if at == OVER else f"seat {at} moves"
            for at in (own.turn, other.turn)
        ]
        what = f"{turns[0]} here, and {turns[1]} in the twin"
    elif own.returns != other.returns:
        what = f"the returns are {own.returns} here, and {other.returns} in the twin"
    elif own.observations != other.observations:
        seen = [np.frombuffer(b"".join(look.observations), np.float32) for look in (own, other)]
        at = int((seen[0] != seen[1]).argmax())
        seat, index = divmod(at, game.spec.inputs)
        what = (
            f"input {index} of seat {seat} is {seen[0][at]:g} here, and {seen[1][at]:g} in the twin"
        )
    else:
        what = f"the legal actions are {own.legal} here, and {other.legal} in the twin"
    return SelfplayError(f"{game.name} differs from its twin: after the moves {moves}, {what}")


def _nearest(look: Look, others: list[Look]) -> Look:
    def alike(other: Look) -> tuple[int, int]:
        inputs = [np.frombuffer(b"".join(each.observations), np.float32) for each in (look, other)]
        same = int(np.equal(*inputs).sum()) if len(inputs[0]) == len(inputs[1]) else 0
        return same, sum(part == other_part for part, other_part in zip(look, other, strict=True))

    return max(others, key=alike)


Weighted = list[tuple[float, Any]]  # positions that look alike, each with its odds


class _Proof:
    """Follows every move, in all the positions of each side that look alike so far."""

    def __init__(self, game: Task, twin: RulesTask) -> None:
        self.game = game
        self.twin = twin
        self.visited: set[tuple[Any, ...]] = set()
        self.work = 0

    def run(self) -> int:
        start = ListedEnvironment(self.twin.rules)
        start.reset(0)
        due: list[tuple[list[str], Weighted, Weighted]] = [
            ([], [(1.0, self.game.replay())], [(1.0, start)])
        ]
        while due:
            moves, ours, theirs = due.pop()
            own = self._by_look(ours, _outcomes_at, _look_at)
            other = self._by_look(theirs, _outcomes_in, _look_into)
            self._compare(moves, own, other)
            for look in own:
                if self._is_new(own[look], other[look]):
                    due += self._children(moves, look, own[look], other[look])
        return len(self.visited)

    def _by_look(self, weighted: Weighted, outcomes: Any, look: Any) -> dict[Look, Weighted]:
        """Where chance leads from `weighted`. The odds add up to one."""
        total = sum(odds for odds, _ in weighted)
        waiting = [(odds / total, position) for odds, position in weighted]
        settled = defaultdict(list)
        while waiting:
            odds, position = waiting.pop()
            self.work += 1
            if self.work > 4 * MOST_POSITIONS:
                raise _TooLarge
            following = [(odds * share, after) for share, after in outcomes(position)]
            waiting += following
            if not following:
                settled[look(position)].append((odds, position))
        return settled

    def _compare(
        self, moves: list[str], own: dict[Look, Weighted], other: dict[Look, Weighted]
    ) -> None:
        for look in other:
            if look not in own:
                raise _difference(self.game, moves, _nearest(look, list(own)), look)
        for look in own:
            if look not in other:
                raise _difference(self.game, moves, look, _nearest(look, list(other)))
            odds = [sum(each for each, _ in side[look]) for side in (own, other)]
            if not math.isclose(odds[0], odds[1], rel_tol=1e-4):
                raise SelfplayError(
                    f"{self.game.name} differs from its twin: after the moves {moves}, a position "
                    f"has odds of {odds[0]:.4g} here, and {odds[1]:.4g} in the twin"
                )

    def _is_new(self, ours: Weighted, theirs: Weighted) -> bool:
        key = (
            _odds_by(ours, lambda position: (position.state.tobytes(), *position.returns)),
            _odds_by(theirs, _contents),
        )
        is_new = key not in self.visited
        self.visited.add(key)
        return is_new

    def _children(
        self, moves: list[str], look: Look, ours: Weighted, theirs: Weighted
    ) -> Iterator[tuple[list[str], Weighted, Weighted]]:
        for action in look.legal:
            yield (
                [*moves, self.twin.action_name(look.turn, action)],
                [(odds, position.play(action)) for odds, position in ours],
                [(odds, _after(env, action)) for odds, env in theirs],
            )


def _odds_by(weighted: Weighted, key: Any) -> frozenset[tuple[Any, float]]:
    total = sum(odds for odds, _ in weighted)
    merged: dict[Any, float] = defaultdict(float)
    for odds, position in weighted:
        merged[key(position)] += odds / total
    return frozenset((each, round(odds, 9)) for each, odds in merged.items())


def _contents(env: ListedEnvironment) -> Any:
    """Equal only for games that are equal."""
    try:
        return pickle.dumps({name: v for name, v in vars(env.game).items() if v is not env.rng})
    except (pickle.PicklingError, AttributeError, TypeError):
        return object()


def _after(env: Environment, action: int) -> Environment:
    twin = env.copy()
    twin.step([action])
    return twin


def _outcomes_at(position: Position) -> Weighted:
    if position.player != CHANCE:
        return []
    odds = position.task.chance(position.state)[0]
    return [(float(odds[outcome]), position.play(outcome)) for outcome in position.legal_actions]


def _outcomes_in(env: Environment) -> Weighted:
    if env.turn != CHANCE:
        return []
    return [(odds, _after(env, outcome)) for outcome, odds in env.chance()]


def _compare_random_games(game: Task, twin: RulesTask) -> None:
    rng = np.random.default_rng(0)
    env = RulesEnvironment(twin.rules)
    for seed in range(GAMES):
        env.reset(seed)
        position = game.replay()
        moves: list[str] = []
        while position.time < game.spec.max_steps:
            wanted = _look_into(env)
            position = _with_luck_for(position, wanted)
            if _look_at(position) != wanted:
                raise _difference(game, moves, _look_at(position), wanted)
            if wanted.turn == OVER:
                break
            action = int(rng.choice(wanted.legal))
            moves.append(twin.action_name(wanted.turn, action))
            position = position.play(action)
            env.step([action])


def _with_luck_for(start: Position, wanted: Look) -> Position:
    """Let chance move so that the position looks as `wanted`, or else as near as was found.

    The search goes on first from whatever comes nearest to the seats' observations.
    """
    target = np.frombuffer(b"".join(wanted.observations), np.float32)
    order = count()
    waiting = [(0.0, 0, next(order), start)]
    settled: dict[Look, Position] = {}
    while waiting:
        *_, position = heapq.heappop(waiting)
        if position.player != CHANCE:
            settled[_look_at(position)] = position
            if wanted in settled or next(order) > MOST_TRIES:
                break
        for _, after in _outcomes_at(position):
            distance = np.abs(_observations(after).ravel() - target).sum() if len(target) else 0
            heapq.heappush(waiting, (float(distance), -len(after.moves), next(order), after))
    return settled[_nearest(wanted, list(settled))]
