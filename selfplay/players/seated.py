"""A player in the caller's own game loop."""

from collections import deque
from collections.abc import Mapping
from typing import Any

import numpy as np

from selfplay.base.arrays import Array
from selfplay.base.errors import SelfplayError
from selfplay.players.player import GameInfo, Player, View
from selfplay.rules.spaces import Coding, mask_in

#: Our games that PettingZoo has too, and the direction in which it lists their rows.
PETTINGZOO_ROWS = {"connect4": -1, "tictactoe": 1}


class Seated:
    """A player in one seat of one game, with its memory of that game."""

    def __init__(self, player: Player, seat: int, seed: int | None) -> None:
        if player.seats is not None and seat not in player.seats:
            raise SelfplayError(
                f"{player.name} fills only seat(s) {list(player.seats)}, not {seat}"
            )
        self._game, self._seat, self._time = player.game, seat, 0
        self._decide = player.begin(np.array([seat]), np.random.default_rng(seed))
        self._frames: deque[Array] = deque()

    def act(self, observation: Any, legal: Any = None) -> Any:
        """Sample an action. `legal` is a list of actions or a mask; by default, all are legal.

        For an outside environment, the observation and the action are that environment's own.
        A player of our Connect Four or tic-tac-toe also takes PettingZoo's observations.
        """
        game, seat = self._game, self._seat
        legal = mask_in(observation) if legal is None else legal
        if game and game.coding:
            seen, mask = self._coded(game, game.coding, observation, legal)
        else:
            seen, mask = self._plain(observation), self._mask(legal)
        if not mask.any():
            raise SelfplayError("there is no legal action to choose")
        slots, seats = np.array([0]), np.array([seat])
        view = View(slots, seats, seen.reshape(1, -1), mask[None], self._time, given=[observation])
        action, self._time = self._decide(view).actions[0], self._time + 1
        return game.coding.native(seat, action) if game and game.coding else int(action)

    def _plain(self, observation: Any) -> Array:
        if self._game is None:  # it looks at nothing, or at the observation as it came
            return np.zeros(0, np.float32)
        if isinstance(observation, Mapping):  # PettingZoo's; a bare array could be any way up
            observation = np.asarray(observation.get("observation", ()))
            if (step := PETTINGZOO_ROWS.get(self._game.family)) and observation.ndim == 3:
                observation = np.moveaxis(observation[::step], -1, 0)
        seen, shape = np.array(observation, np.float32, order="C"), self._game.observation
        if seen.shape not in (shape, (np.prod(shape),)):
            raise SelfplayError(f"an observation of shape {seen.shape} does not fit {self._game}")
        return seen

    def _coded(self, game: GameInfo, coding: Coding, seen: Any, legal: Any) -> tuple[Array, Array]:
        mask, frame = np.zeros(game.actions, np.bool_), np.zeros(np.prod(coding.shape), np.float32)
        listed = legal is not None and not game.controls
        ready = getattr(seen, "shape", None) == game.observation and seen.dtype == np.float32
        try:
            coding.allow(self._seat, _actions(legal) if listed else legal, mask)
            if ready:  # from `Position.observation`
                return np.array(seen), mask
            space = coding.observations[self._seat]
            flat = space.kind == "box" and np.ndim(seen) == 1  # as OpenSpiel gives its tensors
            coding.write(self._seat, np.reshape(seen, space.shape) if flat else seen, frame)
        except (ValueError, LookupError, TypeError) as error:
            raise SelfplayError(f"what was given does not fit {game}: {error}") from None
        depth = game.observation[0] // coding.shape[0]
        if depth > 1 and len(coding.actions) > 1:  # frames from the others' turns would be missing
            raise SelfplayError("with frame_stack and several seats, give position.observation()")
        self._frames = deque([*(self._frames or [frame] * depth), frame], depth)
        return np.concatenate(self._frames), mask

    def _mask(self, legal: Any) -> Array:
        if legal is None:
            if self._game is None:
                raise SelfplayError("this player suits any game, so give it the legal actions")
            return np.ones(self._game.actions, np.bool_)
        listed = _actions(legal)
        count = self._game.actions if self._game else max(listed, default=0) + 1
        if not all(0 <= action < count for action in listed):
            raise SelfplayError(f"legal actions {listed} are not all in 0-{count - 1}")
        return np.isin(np.arange(count), listed)


def _actions(legal: Any) -> list[int]:
    """From a list or a mask. A list of actions is of whole numbers, and never repeats one."""
    legal = np.asarray(legal)
    is_mask = legal.dtype.kind in "bf" or legal.dtype.itemsize == 1 or len(set(legal)) < len(legal)
    return list((np.flatnonzero(legal) if is_mask else legal).tolist())
