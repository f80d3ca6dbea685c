"""The contract of a game: random games must do what its `Spec` declares."""

import inspect
import re
from collections.abc import Iterator, Sequence
from contextlib import closing
from time import process_time
from typing import Any

import numpy as np
from numba import njit
from numba.core.errors import NumbaError, UnsupportedBytecodeError
from numba.extending import is_jitted

from selfplay.adapters.make import make_task
from selfplay.adapters.task import AdaptedTask
from selfplay.base import registry
from selfplay.base.arrays import Array, Generator
from selfplay.base.errors import EnvironmentFailure, SelfplayError
from selfplay.checks.environments import check_own_loop, slow_random_games
from selfplay.checks.redealing import check_redeal
from selfplay.players.simple import RandomPlayer
from selfplay.rollouts.episodes import Episodes
from selfplay.rollouts.rollout import rollout
from selfplay.rules.compiled import snapshot_of
from selfplay.rules.frames import without_frames
from selfplay.rules.game import Game
from selfplay.rules.loops import RULES
from selfplay.rules.state import StateLayout
from selfplay.rules.task import CHANCE, EVERYONE, OVER, TRUNCATED, Position, Spec, Symmetry, Task
from selfplay.search.search import is_searchable

GAMES = 200
REPLAYED = 20  # of them
SECONDS = 3  # for the random games: heavy rules play fewer, as they run here in plain Python


def check_game(plugin: Any, found: Any, settings: dict[str, Any]) -> Iterator[str]:
    rules = None
    if isinstance(found, Game) or (isinstance(found, type) and issubclass(found, Game)):
        rules = registry.build("game", Game, found, settings)  # type: ignore[type-abstract]
        settings = settings | {"compiled": False}  # so that a traceback shows the faulty line
    with closing(make_task(plugin, **settings)) as task:
        yield _described(task)
        games = _check_rules(rules) if rules else GAMES
        is_outside = task.spec.slow and not rules
        episodes = slow_random_games(task) if is_outside else _random_games(task, games)
        yield f"{len(episodes.lengths)} random games, of about {episodes.lengths.mean():.0f} moves"
        _check_returns(task, episodes)
        yield "rewards are as declared"
        _check_replays(task, episodes)
        yield "games replay"
        inner, _ = without_frames(task, task.start(0))
        if isinstance(inner, AdaptedTask) and not task.reward_noise:
            compared = check_own_loop(inner)
            if compared:
                yield f"{compared} games go as in the library's own loop"
        if task.redeals:
            check_redeal(task, episodes)
            yield "`redeal` changes only what the seat cannot see"
        if len(task.teams) < task.spec.seats:
            yield f"the teams are {task.teams.members}"
        fastest = task
        if rules:
            fastest = make_task(rules)
            try:
                compiled_games = _random_games(fastest, games)
            except SelfplayError:
                _check_compiles(rules)  # which can say where
                raise
            _check_same(compiled_games, episodes)
        if task.spec.symmetries:
            for moves in episodes.games()[:REPLAYED]:
                _check_symmetries(fastest, fastest.replay(moves))
            yield "each symmetry holds"
        if rules:
            yield "numba compiles the rules, and they play the same"


def _check_same(compiled: Episodes, plain: Episodes) -> None:
    if compiled.games() != plain.games() or not np.allclose(compiled.returns, plain.returns):
        raise SelfplayError("the rules play otherwise once compiled; look for integer overflow")


def _check_replays(task: Task, episodes: Episodes) -> None:
    for moves, returns in zip(episodes.games()[:REPLAYED], episodes.returns, strict=False):
        try:
            again = task.replay(moves).returns
        except EnvironmentFailure:
            raise
        except SelfplayError:  # a move is illegal this time
            again = None
        if again is None or not np.allclose(again, returns, atol=1e-3 * task.reward_unit):
            raise SelfplayError(
                f"games do not replay: the moves {moves!s:.200} paid {returns} and then "
                f"{again or 'could not be played'}; all luck must come from chance moves or, in an "
                "outside environment, from the seed of `reset`, and nothing may outlast a game"
            )


def _described(task: Task) -> str:
    spec = task.spec
    traits = {
        "zero-sum": spec.zero_sum,
        "a contest": task.contest and not spec.zero_sum,
        "simultaneous": spec.simultaneous,
        "hidden information": spec.hidden_information,
        "chance": spec.has_chance,
        "search works": is_searchable(task),
    }
    actions = f"actions of {spec.controls}" if spec.controls else f"{spec.actions} actions"
    listed = "".join(f", {name}" for name, has in traits.items() if has)
    return f"{task.name}: {spec.seats} seat(s), observation {spec.observation}, {actions}{listed}"


def _random_games(task: Task, games: int) -> Episodes:
    lineups = np.zeros((games, task.spec.seats), np.int64)
    return rollout(task, [RandomPlayer()], lineups, np.random.default_rng(0), [0])


def _check_rules(rules: Game) -> int:
    """Faults that a batch would hide: one game at a time, on the rules themselves.

    Gives the number of random games that there is time for.
    """
    for name in RULES:
        rule = getattr(rules, name)
        if inspect.ismethod(rule) and rule.__func__.__code__.co_varnames[:1] == ("state",):
            raise SelfplayError(f"`{name}` must take `self` first, or be a @staticmethod")
    rng = np.random.default_rng(0)
    start = process_time()
    for checked in range(1, REPLAYED + 1):
        _check_one_game(rules, rng)
        seconds = process_time() - start
        if seconds > SECONDS * REPLAYED / GAMES:
            return max(2, int(checked * SECONDS / seconds))
    return GAMES


def _check_one_game(rules: Game, rng: Generator) -> None:
    spec = rules.spec()
    turns = [*range(spec.seats), OVER, TRUNCATED]
    if spec.chance_outcomes:
        turns.append(CHANCE)
    if spec.simultaneous:
        turns.append(EVERYONE)
    layout = StateLayout(rules.start())
    row = layout.start.copy()
    state = layout.one(row)
    moves: list[int] = []
    while len(moves) < 10 * spec.max_steps * spec.seats:
        before = row.tobytes()
        turn = rules.turn(state)
        if turn not in turns:
            raise SelfplayError(
                f"`turn` gave {turn} after the moves {moves}; it must be a seat below "
                f"{spec.seats} or OVER. CHANCE needs chance_outcomes, and EVERYONE simultaneous"
            )
        if turn in (OVER, TRUNCATED):
            return
        movers = range(spec.seats) if turn == EVERYONE else [turn]
        actions = [int(rng.choice(_offered(rules, spec, state, seat, moves))) for seat in movers]
        if row.tobytes() != before:
            raise SelfplayError(
                f"after the moves {moves}, a rule other than `apply` changed the state"
            )
        for seat, action in zip(movers, actions, strict=True):
            rules.apply(state, seat, action, np.zeros(spec.seats, np.float32))
            moves.append(action)


def _offered(rules: Game, spec: Spec, state: Any, seat: int, moves: list[int]) -> Array:
    """The moves that `seat` may make, or the outcomes that chance may have."""
    odds: Array
    if seat == CHANCE:
        odds = np.zeros(spec.chance_outcomes, np.float32)
        rules.chance(state, odds)
    else:
        odds = np.zeros(spec.actions, np.bool_)
        rules.observe(state, seat, np.zeros(spec.inputs, np.float32))
        rules.legal(state, seat, odds)
    if not (odds.min() >= 0 and odds.any()):
        rule = "chance" if seat == CHANCE else "legal"
        raise SelfplayError(
            f"`{rule}` offers nothing after the moves {moves}, yet `turn` is not OVER"
        )
    return np.flatnonzero(odds)


def _check_returns(task: Task, episodes: Episodes) -> None:
    spec = task.spec
    returns = episodes.returns

    def refuse(wrong: Array, why: str) -> None:
        """`wrong` is bool [games]."""
        if wrong.any():
            game = int(wrong.argmax())
            moves = episodes.games()[game]
            raise SelfplayError(
                f"the moves {moves!s:.300} gave the returns {returns[game]}, but {why}"
            )

    if spec.zero_sum:
        refuse(
            np.abs(returns.sum(1)) > 1e-3 * spec.max_return,
            "they do not add up to 0; set zero_sum=False",
        )
    if spec.win_draw_loss:
        before_the_end = np.arange(len(episodes.rewards))[:, None] < episodes.lengths - 1
        paid_early = (before_the_end & episodes.rewards.any(2)).any(0)
        other_amounts = ~np.isin(returns, (-1, 0, 1)).all(1)
        why = "win_draw_loss allows only 1, 0 or -1, at the end; set it False"
        refuse(np.asarray(paid_early | other_amounts), why)
    if spec.slow:  # an outside environment's limits are measured, and not declared
        return
    too_large = np.abs(returns).max(1) > spec.max_return * 1.001
    refuse(too_large, f"max_return is {spec.max_return}; raise it")
    if spec.win_draw_loss:
        seen = episodes.experience(0)
        truncated = np.isin(np.arange(len(returns)), seen.game[seen.closing])
        why = f"it was cut short at max_steps={spec.max_steps}; raise that"
        refuse(truncated & (episodes.lengths == spec.max_steps), why)


def _check_symmetries(task: Task, end: Position) -> None:
    spec = task.spec
    for number, symmetry in enumerate(spec.symmetries):
        for name, order, size in (
            ("cells", symmetry.cells, spec.inputs),
            ("actions", symmetry.actions, spec.actions),
        ):
            if sorted(order) != list(range(size)):
                raise SelfplayError(f"the {name} of symmetry {number} must reorder 0 to {size - 1}")
        if not (spec.has_chance or spec.simultaneous):
            _check_image(task, end.moves, symmetry, number)


def _check_image(task: Task, moves: Sequence[Any], symmetry: Symmetry, number: int) -> None:
    """The image of a game under a symmetry must be a game, which looks and ends alike."""
    position = task.replay()
    image = task.replay()
    for move in moves:
        expected = position.observation().ravel()[symmetry.cells]
        alike = np.array_equal(image.observation().ravel(), expected)
        if not alike and not position.moves:  # the start itself is not symmetric, as in Othello
            return
        image_of_move = int(np.argsort(symmetry.actions)[move])
        holds = alike and image_of_move in image.legal_actions
        position = position.play(move)
        if holds:
            image = image.play(image_of_move)
            holds = image.player == position.player and image.returns == position.returns
        if not holds:
            raise SelfplayError(
                f"symmetry {number} does not hold for the moves {list(position.moves)}"
            )


def _check_compiles(rules: Game) -> None:
    layout = StateLayout(rules.start())
    state = layout.one(layout.start)
    floats = np.zeros(1, np.float32)
    mask = np.zeros(rules.spec().actions, np.bool_)
    arguments = {
        "legal": (0, mask),
        "apply": (0, 0, floats),
        "observe": (0, floats),
        "chance": (floats,),
        "redeal": (0, np.random.default_rng(0)),
    }
    snapshot = snapshot_of(rules)
    snapshot.admit()
    for name, rule in snapshot.rules.items():
        compiled = rule if is_jitted(rule) else njit(rule)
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
