"""The contract of `redeal`: it changes nothing that the seat can see, and a game goes on from there."""

import numpy as np

from selfplay.base.arrays import Array, Generator
from selfplay.base.errors import SelfplayError
from selfplay.rollouts.episodes import Episodes
from selfplay.rules.task import Position, Task

GAMES = 10


def check_redeal(task: Task, episodes: Episodes) -> None:
    rng = np.random.default_rng(0)
    seats = np.arange(task.spec.seats)
    changed_something = False
    for moves in episodes.games()[:GAMES]:
        position: Position | None = task.replay(moves)
        while position is not None:
            seat = position.player
            if seat >= 0:
                world = task.redeal(position.state, np.array([seat]), rng)
                before = task.observe(position.state.repeat(len(seats), axis=0), seats)
                after = task.observe(world.repeat(len(seats), axis=0), seats)
                if not all(np.array_equal(a[seat], b[seat]) for a, b in zip(before, after, strict=True)):
                    raise SelfplayError(
                        f"after the moves {list(position.moves)}, `redeal` changed what seat {seat} "
                        "sees or may do"
                    )
                changed_something |= _contents(task, world) != _contents(task, position.state)
                task.playout(world, task.spec.max_steps, rng)
            position = position.previous
    if not changed_something:
        raise SelfplayError("`redeal` never changed anything, so search would see hidden cards")


def _contents(task: Task, state: Array) -> str:
    if task.moves is None:
        return state.tobytes().hex()
    game = task.native(state, np.array([0]))[0]
    return repr([value for value in vars(game).values() if not isinstance(value, Generator)])
