"""The one rollout loop: training, matches and payoff tables all play their games here."""

from collections.abc import Collection, Sequence
from functools import partial

import numpy as np

from selfplay.base.arrays import Array, Generator, kernel
from selfplay.base.errors import EnvironmentFailure, SelfplayError
from selfplay.networks.devices import in_threads
from selfplay.players.player import Player, Table, View
from selfplay.rollouts.episodes import Columns, Episodes, concatenate, scores
from selfplay.rules.controls import Controls
from selfplay.rules.task import CHANCE, EVERYONE, OVER, TRUNCATED, Task


def rollout(
    task: Task,
    players: Sequence[Player],
    lineups: Array,
    rng: Generator,
    record: Collection[int] = (),
    states: Array | None = None,
    steps: int | None = None,
) -> Episodes:
    """Play one whole game for each row of `lineups` [games, seats], which index `players`.

    The decisions of the players in `record` are kept. Games begin at `states`, if given, and are
    truncated after `steps`.
    """
    (games, seats), spec, table = lineups.shape, task.spec, Table(players, lineups)
    states = task.start(games) if states is None else states.copy()
    deciders = {
        index: players[index].begin(np.tile(np.arange(seats), games), rng)
        for index in np.unique(lineups).tolist()
    }
    kept: dict[int, list[Columns]] = {index: [] for index in record}
    live, turns, lengths = np.arange(games), task.turn(states), np.zeros(games, np.int64)
    rewards = [np.zeros((games, seats), np.float32)]  # the first deal's count towards step 0
    log = _settle(task, live, states, turns, rewards[0], rng)
    width = seats if spec.simultaneous else 1
    endings, latest = states.copy() if task.reads_endings else None, None
    steps = spec.max_steps if steps is None else min(steps, spec.max_steps)

    for time in range(steps + 1):
        if time == steps:
            turns[turns != OVER] = TRUNCATED
        moves: Array = np.zeros((len(live), width), np.int64)
        if spec.controls:
            moves = np.zeros((*moves.shape, spec.controls.width))
        for index, decide in deciders.items():
            rows, movers, slots = _asked(turns, live, lineups, index, index in kept)
            if not len(rows):
                continue
            asked = states.take(rows, axis=0)
            shown = *task.observe(asked, movers), time, task, asked, table
            view = View(slots, movers, *shown, latest=latest if latest is None else latest[rows])
            if (stuck := _first_stuck(view.legal, turns, rows)) >= 0:
                where = f"seat {movers[stuck]} at step {time}"
                raise EnvironmentFailure(f"{task.name} offers no legal move to {where}")
            _check_finite(task, view.observations, "an observation", time)
            decision = decide(view)
            enter = partial(_enter_vectors, spec.controls) if spec.controls else _enter
            if (wrong := enter(decision.actions, view.legal, turns, rows, movers, moves)) >= 0:
                what = f"the illegal action {decision.actions[wrong]} at step {time}"
                raise SelfplayError(f"{players[index].name} chose {what} of {task.name}")
            if index in kept:
                where_ = {"game": live[rows], "seat": movers, "time": np.full(len(rows), time)}
                seen = {"observations": view.observations, "legal": view.legal}
                chosen = {"actions": decision.actions, "policy": decision.policy}
                chosen["closing"] = turns[rows] == TRUNCATED
                kept[index].append(where_ | seen | chosen | decision.notes)

        if len(going := np.flatnonzero(turns > OVER)) < len(live):
            lengths[live] = time
            if endings is not None:
                endings[live[turns <= OVER]] = states[turns <= OVER]
            live, states, turns, moves = (a.take(going, 0) for a in (live, states, turns, moves))
            if not len(live):
                break
        log.append((live, turns, moves))
        latest = moves if spec.simultaneous else None
        paid, turns = task.apply(states, moves)
        log += _settle(task, live, states, turns, paid, rng)
        _check_finite(task, paid, "a reward", time)
        if time:
            rewards.append(np.zeros((games, seats), np.float32))
        _add(rewards[time], live, paid)

    decisions = {index: concatenate(columns) for index, columns in kept.items() if columns}
    paid = np.stack(rewards)
    metrics = {} if endings is None else task.metrics(endings)
    outcomes = None if endings is None else task.outcomes(endings)
    if task.reward_noise:
        outcomes = scores(paid.sum(0)) if outcomes is None else outcomes  # a draw stays a draw
        played = np.arange(len(paid))[:, None, None] < lengths[:, None]
        paid += task.reward_noise * rng.standard_normal(paid.shape, np.float32) * played
    return Episodes(paid, lengths, log, decisions, metrics, outcomes, spec)


def rollout_in_threads(
    task: Task,
    players: Sequence[Player],
    lineups: Array,
    rng: Generator,
    threads: int,
    record: Collection[int] = (),
) -> Episodes:
    """`rollout`, with the games shared out. The result depends on `threads`, not on timing."""
    if threads <= 1 or task.spec.slow:
        return rollout(task, players, lineups, rng, record)
    # Seeds are drawn, not spawned: a generator's saved state leaves out its count of spawns.
    shares = zip(np.array_split(lineups, threads), rng.integers(2**63, size=threads), strict=True)
    jobs = [(task, players, share, np.random.default_rng(seed), record) for share, seed in shares]
    return Episodes.join(in_threads(rollout, [job for job in jobs if len(job[2])]))


def _settle(
    task: Task, live: Array, states: Array, turns: Array, rewards: Array, rng: Generator
) -> list[tuple[Array, Array, Array]]:
    draws = task.settle(states, turns, rewards, rng)
    return [(live[rows], np.full(len(rows), CHANCE), drawn[:, None]) for rows, drawn in draws]


def _check_finite(task: Task, values: Array, what: str, time: int) -> None:
    if not (task.trusted or np.isfinite(values).all()):
        raise EnvironmentFailure(f"at step {time}, {task.name} gave {what} with NaN or infinity")


def _enter_vectors(
    controls: Controls,
    actions: Array,
    legal: Array,
    turns: Array,
    rows: Array,
    seats: Array,
    out: Array,
) -> int:
    out[rows, np.where(turns[rows] == EVERYONE, seats, 0)] = actions
    return int(next(iter(np.flatnonzero(~controls.allows(actions, legal))), -1))


@kernel
def _asked(
    turns: Array, live: Array, lineups: Array, player: int, closing: bool
) -> tuple[Array, Array, Array]:
    """The rows, seats and slots in which `player` decides now, or takes its closing look."""
    seats = lineups.shape[1]
    found, count = np.empty((3, len(turns) * seats + 1), np.int64), 0
    for row in range(len(turns)):
        everyone = turns[row] == EVERYONE or (closing and turns[row] == TRUNCATED)
        for seat in range(seats):
            found[0, count], found[1, count], found[2, count] = row, seat, live[row] * seats + seat
            count += (everyone | (turns[row] == seat)) & (lineups[live[row], seat] == player)
    return found[0, :count].copy(), found[1, :count].copy(), found[2, :count].copy()


@kernel
def _first_stuck(legal: Array, turns: Array, rows: Array) -> int:
    """The first live decision without a legal move, or -1. A finished game's mask is opened."""
    for at in range(len(rows)):
        options = 0
        for action in range(legal.shape[1]):
            options += legal[at, action]
        if not options:
            if turns[rows[at]] != TRUNCATED:
                return at
            legal[at] = True
    return -1


@kernel
def _enter(
    actions: Array, legal: Array, turns: Array, rows: Array, seats: Array, out: Array
) -> int:
    """Write `actions` into the moves `out`; gives the first that is illegal, or -1."""
    for at in range(len(rows)):
        if not (0 <= actions[at] < legal.shape[1] and legal[at, actions[at]]):
            return at
        out[rows[at], seats[at] if turns[rows[at]] == EVERYONE else 0] = actions[at]
    return -1


@kernel
def _add(totals: Array, rows: Array, amounts: Array) -> None:
    for at in range(len(rows)):
        for seat in range(amounts.shape[1]):
            totals[rows[at], seat] += amounts[at, seat]
