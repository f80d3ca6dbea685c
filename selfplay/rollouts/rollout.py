"""The one rollout loop: training, matches and payoff tables all play their games here."""

from collections.abc import Callable, Collection, Sequence

import numpy as np

from selfplay.base.arrays import Array, Generator, kernel
from selfplay.base.errors import EnvironmentFailure, SelfplayError
from selfplay.networks.devices import in_threads
from selfplay.players.player import Player
from selfplay.players.view import Decision, Histories, Seating, View
from selfplay.rollouts.batch import Batch
from selfplay.rollouts.episodes import Columns, Episodes, concatenate
from selfplay.rules.task import EVERYONE, OVER, TRUNCATED, Task

Stop = Callable[[], bool]


def rollout(
    task: Task,
    players: Sequence[Player],
    lineups: Array,
    rng: Generator,
    record: Collection[int] = (),
    states: Array | None = None,
    steps: int | None = None,
    stop: Stop | None = None,
    deals: Array | None = None,
) -> Episodes:
    """Play one whole game for each row of `lineups` [games, seats], which index `players`.

    The decisions of the players in `record` are kept. Those players also take a closing look at a
    truncated game, for a value to bootstrap from. If `states` are given, games begin there, and so
    does their clock. They are truncated after `steps`, if that is less than the game's own limit,
    or once `stop` says so. It is asked at each step. Games with equal seeds in `deals` [games] get
    the same luck.
    """
    games, seats = lineups.shape
    seating = Seating(players, lineups)
    from_the_start = states is None
    states = task.start(games) if states is None else states.copy()
    max_steps = task.spec.max_steps if steps is None else min(steps, task.spec.max_steps)
    deciders = {
        index: players[index].begin(np.tile(np.arange(seats), games), rng)
        for index in np.unique(lineups).tolist()
    }
    recorded: dict[int, list[Columns]] = {index: [] for index in record}

    batch = Batch(task, states, max_steps, rng, deals)
    histories = batch.histories if from_the_start else None
    try:
        while len(batch.live):
            moves = batch.blank_moves()
            for index in deciders:
                is_recorded = index in recorded
                rows, movers, slots = _due(batch.turns, batch.live, lineups, index, is_recorded)
                if not len(rows):
                    continue
                view = _show(batch, rows, movers, slots, seating, histories)
                decision = deciders[index](view)
                _enter(moves, batch, rows, view, decision, players[index])
                if is_recorded:
                    columns = _columns(batch, rows, view, decision, players[index])
                    recorded[index].append(_without_absent(columns, batch, rows, view))
            if stop and stop():
                batch.cut_short()
            batch.advance(moves)
    finally:
        deciders.clear()  # an engine ends with its decider, which a traceback would keep alive

    return batch.episodes({index: concatenate(parts) for index, parts in recorded.items() if parts})


def rollout_in_threads(
    task: Task,
    players: Sequence[Player],
    lineups: Array,
    rng: Generator,
    threads: int,
    record: Collection[int] = (),
    stop: Stop | None = None,
    deals: Array | None = None,
) -> Episodes:
    """`rollout`, with the games shared out. The result depends on `threads`, not on timing."""
    if threads <= 1 or task.spec.slow:
        return rollout(task, players, lineups, rng, record, stop=stop, deals=deals)
    # Seeds are drawn, not spawned: a generator's saved state leaves out its count of spawns.
    seeds = rng.integers(2**63, size=threads)
    jobs = []
    for rows, seed in zip(np.array_split(np.arange(len(lineups)), threads), seeds, strict=True):
        own_rng = np.random.default_rng(seed)
        own_deals = None if deals is None else deals[rows]
        if len(rows):
            jobs.append(
                (task, players, lineups[rows], own_rng, record, None, None, stop, own_deals)
            )
    return Episodes.join(in_threads(rollout, jobs))


def _show(
    batch: Batch,
    rows: Array,
    seats: Array,
    slots: Array,
    seating: Seating,
    histories: Histories | None,
) -> View:
    """What `seats` see in the games at `rows`, checked for faults of the game."""
    states = batch.states.take(rows, axis=0)
    latest = None if batch.latest is None else batch.latest[rows]
    view = View.of(
        batch.task, states, seats, batch.time, slots, seating, latest, histories=histories
    )
    stuck = _first_stuck(view.legal, batch.turns, rows)
    if stuck >= 0:
        raise EnvironmentFailure(
            f"{batch.task.name} offers no legal move to seat {seats[stuck]} at step {batch.time}"
        )
    batch.check_finite(view.observations, "an observation")
    return view


def _enter(
    moves: Array, batch: Batch, rows: Array, view: View, decision: Decision, player: Player
) -> None:
    """Write the player's actions into `moves`, and refuse any that is illegal."""
    actions = decision.actions
    controls = batch.task.spec.controls
    if controls:
        moves[rows, np.where(batch.turns[rows] == EVERYONE, view.seats, 0)] = actions
        allowed = controls.allows(actions, view.legal)
        illegal = -1 if allowed.all() else int(allowed.argmin())
    else:
        illegal = _enter_discrete(moves, batch.turns, rows, view.seats, view.legal, actions)
    if illegal >= 0:
        raise SelfplayError(
            f"{player.name} chose the illegal action {actions[illegal]} at step {batch.time} "
            f"of {batch.task.name}"
        )
    if decision.resigns is not None:
        resigns = decision.resigns & (batch.turns[rows] != TRUNCATED)
        batch.resign(rows[resigns], view.seats[resigns])


def _columns(batch: Batch, rows: Array, view: View, decision: Decision, player: Player) -> Columns:
    """One step's rows of `Experience`."""
    legal = view.legal
    policy = decision.policy
    if player.notes_moves:
        legal = legal[:, :0].copy()  # a view would keep the whole alive
        policy = policy[:, :0].copy()
    return {
        "game": batch.live[rows],
        "seat": view.seats,
        "time": np.full(len(rows), batch.time),
        "observations": view.observations,
        "legal": legal,
        "actions": decision.actions,
        "policy": policy,
        "closing": batch.turns[rows] <= OVER,
        **decision.notes,
    }


def _without_absent(columns: Columns, batch: Batch, rows: Array, view: View) -> Columns:
    """The last decision of a seat that has left the game is then a terminal one."""
    if not batch.task.spec.slow or view.states is None or (batch.turns[rows] >= 0).all():
        return columns
    absent = batch.task.absent(view.states, view.seats)
    if absent is None:
        return columns
    return {name: column[~absent] for name, column in columns.items()}


@kernel
def _due(
    turns: Array, live: Array, lineups: Array, player: int, closing: bool
) -> tuple[Array, Array, Array]:
    """The rows, seats and slots in which `player` decides now, or takes a `closing` look."""
    seat_count = lineups.shape[1]
    room = len(turns) * seat_count + 1
    rows = np.empty(room, np.int64)
    seats = np.empty(room, np.int64)
    slots = np.empty(room, np.int64)
    count = 0
    for row in range(len(turns)):
        everyone = turns[row] == EVERYONE or (closing and turns[row] == TRUNCATED)
        for seat in range(seat_count):
            # Each seat is written down, and kept only if it is due: a branch would mispredict.
            rows[count] = row
            seats[count] = seat
            slots[count] = live[row] * seat_count + seat
            due = (everyone | (turns[row] == seat)) & (lineups[live[row], seat] == player)
            count += 1 if due else 0
    return rows[:count].copy(), seats[:count].copy(), slots[:count].copy()


@kernel
def _first_stuck(legal: Array, turns: Array, rows: Array) -> int:
    """The first decision without a legal move, or -1. A closing look's empty mask is opened."""
    for at in range(len(rows)):
        has_move = False
        for action in range(legal.shape[1]):
            has_move |= legal[at, action]
        if not has_move:
            if turns[rows[at]] != TRUNCATED:
                return at
            legal[at] = True
    return -1


@kernel
def _enter_discrete(
    moves: Array, turns: Array, rows: Array, seats: Array, legal: Array, actions: Array
) -> int:
    """Write `actions` into `moves`; gives the first that is illegal, or -1."""
    for at in range(len(rows)):
        if turns[rows[at]] == TRUNCATED:  # a closing look, whose action is never played
            continue
        if not (0 <= actions[at] < legal.shape[1] and legal[at, actions[at]]):
            return at
        column = seats[at] if turns[rows[at]] == EVERYONE else 0
        moves[rows[at], column] = actions[at]
    return -1
