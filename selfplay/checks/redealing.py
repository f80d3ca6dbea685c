"""The contract of `redeal`: it changes nothing that the seat can see, and the game can go on."""

import numpy as np

from selfplay.base.arrays import Array, Generator
from selfplay.base.errors import SelfplayError
from selfplay.rollouts.episodes import Episodes
from selfplay.rules.task import Position, Task

GAMES = 10


def check_redeal(task: Task, episodes: Episodes) -> None:
    rng = np.random.default_rng(0)
    changed_something = False
    for moves in episodes.games()[:GAMES]:
        position: Position | None = task.replay(moves)
        while position is not None:
            if position.player >= 0:
                world = _checked_world(position, rng)
                changed_something |= _contents(task, world) != _contents(task, position.state)
            position = position.previous
    if not changed_something:
        raise SelfplayError("`redeal` never changed anything, so search would see hidden cards")


def _checked_world(position: Position, rng: Generator) -> Array:
    task = position.task
    seat = np.array([position.player])
    world = task.redeal(position.state, seat, rng)
    if not all(map(np.array_equal, task.observe(position.state, seat), task.observe(world, seat))):
        raise SelfplayError(
            f"after the moves {list(position.moves)}, `redeal` changed what seat "
            f"{position.player} sees or may do"
        )
    task.playout(world, task.spec.max_steps, rng)
    return world


def _contents(task: Task, state: Array) -> str:
    if task.moves is None:
        return state.tobytes().hex()
    game = task.native(state, np.array([0]))[0]
    return repr([value for value in vars(game).values() if not isinstance(value, Generator)])
