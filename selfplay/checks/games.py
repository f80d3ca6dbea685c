"""The contract of a game: random games must do what its `Spec` declares."""

import inspect
import re
from collections.abc import Iterator
from contextlib import closing
from typing import Any

import numpy as np
from numba import njit
from numba.core.errors import NumbaError, UnsupportedBytecodeError

from selfplay.adapters.make import make_task
from selfplay.base import registry
from selfplay.base.errors import SelfplayError
from selfplay.players.simple import RandomPlayer
from selfplay.rollouts.episodes import Episodes, Experience
from selfplay.rollouts.rollout import rollout
from selfplay.rules.compiled import RULES, admit
from selfplay.rules.game import Game
from selfplay.rules.task import CHANCE, EVERYONE, OVER, TRUNCATED, Position, Task

GAMES, REPLAYED = 200, 20


def check_game(plugin: Any, found: Any, settings: dict[str, Any]) -> Iterator[str]:
    rules = None
    if isinstance(found, Game) or (isinstance(found, type) and issubclass(found, Game)):
        rules = registry.build("game", Game, found, settings)  # type: ignore[type-abstract]
        settings = settings | {"compiled": False}  # so that a traceback shows the faulty line
    with closing(make_task(plugin, **settings)) as task:
        yield _described(task)
        if rules:
            _check_rules(rules)
        episodes = _random_games(task)
        yield f"{len(episodes.lengths)} random games, of about {episodes.lengths.mean():.0f} moves"
        _check_returns(task, episodes)
        yield "rewards are as declared"
        for moves, returns in zip(episodes.games()[:REPLAYED], episodes.returns, strict=False):
            end = task.replay(moves)
            if not np.allclose(end.returns, returns, atol=1e-3):
                raise SelfplayError(
                    f"the moves {moves} paid {returns} and then {end.returns}; all luck must come "
                    "from chance moves or, in an outside environment, from the seed of `reset`"
                )
            _check_symmetries(task, end)
        yield "games replay" + (", also under each symmetry" if task.spec.symmetries else "")
    if rules:
        _check_compiles(rules)
        again = _random_games(make_task(rules))
        if again.games() != episodes.games() or not np.allclose(again.returns, episodes.returns):
            raise SelfplayError("the rules play otherwise once compiled; look for integer overflow")
        yield "numba compiles the rules, and they play the same"


def _described(task: Task) -> str:
    spec = task.spec
    traits = {
        "zero-sum": spec.zero_sum,
        "simultaneous": spec.simultaneous,
        "hidden information": spec.hidden_information,
        "chance": spec.lucky,
        "search works": spec.perfect_information and spec.copyable and not spec.controls,
    }
    actions = f"actions of {spec.controls}" if spec.controls else f"{spec.actions} actions"
    listed = "".join(f", {name}" for name, has in traits.items() if has)
    return f"{task.name}: {spec.seats} seat(s), observation {spec.observation}, {actions}{listed}"


def _random_games(task: Task) -> Episodes:
    lineups = np.zeros((REPLAYED if task.spec.slow else GAMES, task.spec.seats), np.int64)
    return rollout(task, [RandomPlayer()], lineups, np.random.default_rng(0), record=[0])


def _check_rules(rules: Game) -> None:
    """Faults that a batch would hide: one game at a time, on the rules themselves."""
    spec, rng = rules.spec(), np.random.default_rng(0)
    for rule in RULES:
        if not isinstance(inspect.getattr_static(rules, rule), staticmethod):
            raise SelfplayError(
                f"`{rule}` must be a @staticmethod; `start` can store settings in the state"
            )
    turns = [*range(spec.seats), OVER, TRUNCATED]
    turns += [CHANCE] * bool(spec.chance_outcomes) + [EVERYONE] * spec.simultaneous
    for _ in range(REPLAYED):
        state, moves = rules.start().copy(), list[int]()
        while len(moves) < 10 * spec.max_steps * spec.seats:
            before, turn = state.copy(), rules.turn(state)
            if turn not in turns:
                raise SelfplayError(
                    f"`turn` gave {turn} after the moves {moves}; it must be a seat below "
                    f"{spec.seats} or OVER. CHANCE needs chance_outcomes, and EVERYONE simultaneous"
                )
            if turn <= OVER:
                break
            choices = []
            for seat in range(spec.seats) if turn == EVERYONE else [turn]:
                if seat == CHANCE:
                    rules.chance(state, odds := np.zeros(spec.chance_outcomes, np.float32))
                else:
                    rules.observe(state, seat, np.zeros(spec.inputs, np.float32))
                    rules.legal(state, seat, odds := np.zeros(spec.actions, np.bool_))
                if not (odds.min() >= 0 and odds.any()):
                    rule = "chance" if seat == CHANCE else "legal"
                    raise SelfplayError(
                        f"`{rule}` offers nothing after the moves {moves}, yet `turn` is not OVER"
                    )
                choices.append((seat, int(rng.choice(np.flatnonzero(odds)))))
            if not np.array_equal(state, before, equal_nan=True):
                raise SelfplayError(
                    f"after the moves {moves}, a rule other than `apply` changed the state"
                )
            for seat, action in choices:
                rules.apply(state, seat, action, np.zeros(spec.seats, np.float32))
                moves.append(action)


def _check_returns(task: Task, episodes: Episodes) -> None:
    spec, returns = task.spec, episodes.returns
    paid_early = (
        np.arange(len(episodes.rewards))[:, None] < episodes.lengths - 1
    ) & episodes.rewards.any(2)
    seen: Experience = episodes.experience(0)
    cut = np.isin(np.arange(len(returns)), seen.game[seen.closing])
    faults = {
        "they do not add up to 0; set zero_sum=False": spec.zero_sum
        & (np.abs(returns.sum(1)) > 1e-3),
        "win_draw_loss allows only 1, 0 or -1, at the end; set it False": spec.win_draw_loss
        & (paid_early.any(0) | ~np.isin(returns, (-1, 0, 1)).all(1)),
        f"max_return is {spec.max_return}; raise it": (not spec.slow)
        & (np.abs(returns).max(1) > spec.max_return * 1.001),
        f"it was cut short at max_steps={spec.max_steps}; raise that": spec.win_draw_loss
        & (not spec.slow)
        & cut
        & (episodes.lengths == spec.max_steps),
    }
    for why, wrong in faults.items():
        for game in np.flatnonzero(wrong)[:1]:
            moves = episodes.games()[game]
            raise SelfplayError(
                f"the moves {moves!s:.300} gave the returns {returns[game]}, but {why}"
            )


def _check_symmetries(task: Task, end: Position) -> None:
    """The image of a game under a symmetry must be a game, which looks and ends alike."""
    spec = task.spec
    for number, symmetry in enumerate(spec.symmetries):
        for name, order, size in (
            ("cells", symmetry.cells, spec.inputs),
            ("actions", symmetry.actions, spec.actions),
        ):
            if sorted(order) != list(range(size)):
                raise SelfplayError(f"the {name} of symmetry {number} must reorder 0 to {size - 1}")
        position = image = task.replay()
        for move in () if spec.lucky or spec.simultaneous else end.moves:
            alike = np.array_equal(
                image.observation().ravel(), position.observation().ravel()[symmetry.cells]
            )
            turned = int(np.argsort(symmetry.actions)[move])
            if not alike and not position.moves:  # the start itself is not symmetric, as in Othello
                break
            fits = alike and turned in image.legal_actions
            position, image = position.play(move), image.play(turned) if fits else image
            if not fits or (image.player, image.returns) != (position.player, position.returns):
                raise SelfplayError(
                    f"symmetry {number} does not hold for the moves {list(position.moves)}"
                )


def _check_compiles(rules: Game) -> None:
    spec, state = rules.spec(), rules.start()
    floats, mask = np.zeros(1, np.float32), np.zeros(spec.actions, np.bool_)
    arguments = {
        "legal": (0, mask),
        "apply": (0, 0, floats),
        "observe": (0, floats),
        "chance": (floats,),
    }
    for name in RULES:
        admit(rule := getattr(rules, name), rules.check_bounds, set())
        compiled = njit(rule)
        try:
            compiled.compile(tuple(map(compiled.typeof_pyval, (state, *arguments.get(name, ())))))
        except (NumbaError, UnsupportedBytecodeError) as error:
            said = re.sub(r"\x1b\[\d*m|During: .*|Failed in nopython.*", "", str(error))
            raise SelfplayError(
                f"numba cannot compile `{name}`. Rules may use numbers, arrays, tuples, loops "
                "and plain functions of those, but no other objects; or set game.compiled=false. "
                "numba says:\n"
                + "\n".join(line for line in said.splitlines() if line.strip())[-1500:]
            ) from error
