"""A player in the caller's own game loop."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from selfplay.adapters.counterparts import PETTINGZOO_ROWS
from selfplay.base.arrays import Array
from selfplay.base.errors import SelfplayError
from selfplay.players.player import GameInfo, Player, View
from selfplay.rules.coding import Coding
from selfplay.rules.masks import list_or_mask, mask_in
from selfplay.rules.python_game import Rules, as_numbers


class Seated:
    """A player in one seat of one game, with its memory of that game."""

    def __init__(self, player: Player, seat: int, seed: int | None) -> None:
        if player.seats is not None and seat not in player.seats:
            raise SelfplayError(
                f"{player.name} fills only seat(s) {list(player.seats)}, not {seat}"
            )
        self._game = player.game
        self._seat = seat
        self._decisions = 0
        self._decide = player.begin(np.array([seat]), np.random.default_rng(seed))
        self._frames: list[Array] = []

    def act(self, observation: Any, legal: Any = None) -> Any:
        """Sample an action. `legal` is a list of actions or a mask; by default, all are legal.

        For an outside environment, the observation and the action are that environment's own.
        A player of one of our games that PettingZoo has too also takes PettingZoo's observations.
        For a `Rules` game, give the game itself, and get one of its moves.
        """
        if isinstance(observation, Rules):
            return self._move(observation)
        return self._action(observation, legal, observation)

    def _move(self, game: Rules) -> Any:
        if game.turn() != self._seat:
            raise SelfplayError(f"this player sits in seat {self._seat}, which is not to move")
        moves = list(game.moves)
        legal = set(game.legal_moves())
        mask = np.array([move in legal for move in moves])
        return moves[self._action(as_numbers(game.observe(self._seat)), mask, game)]

    def _action(self, observation: Any, legal: Any, native: Any) -> Any:
        game = self._game
        coding = game.coding if game else None
        if legal is None:
            legal = mask_in(observation)
        elif not (game and game.controls):
            actions = coding.actions[self._seat].sizes[0] if coding else game and game.actions
            legal = list_or_mask(legal, actions or None)
        if game and coding:
            seen, mask = self._coded(game, coding, observation, legal)
        else:
            seen = self._plain(observation)
            mask = self._mask(legal)
        if not np.isfinite(seen).all():
            raise SelfplayError("the observation holds NaN or infinity")
        if not mask.any():
            raise SelfplayError("there is no legal action to choose")
        # There is no task here for `View.of` to observe.
        view = View(
            slots=np.array([0]),
            seats=np.array([self._seat]),
            observations=seen.reshape(1, -1),
            legal=mask[None],
            time=self._decisions,
            given=[native],
        )
        action = self._decide(view).actions[0]
        self._decisions += 1
        return coding.native(self._seat, action) if coding else int(action)

    def _plain(self, observation: Any) -> Array:
        """The network's input, for a game of our own kind."""
        if self._game is None:  # it looks at nothing, or at the observation as it came
            return np.zeros(0, np.float32)
        if isinstance(observation, Mapping):  # PettingZoo's; a bare array could be any way up
            observation = np.asarray(observation.get("observation", ()))
            direction = PETTINGZOO_ROWS.get(self._game.family)
            if direction and observation.ndim == 3:
                observation = np.moveaxis(observation[::direction], -1, 0)
        seen = np.array(observation, np.float32, order="C")
        shape = self._game.observation
        if seen.shape not in (shape, (np.prod(shape),)):
            raise SelfplayError(f"an observation of shape {seen.shape} does not fit {self._game}")
        return seen

    def _coded(self, game: GameInfo, coding: Coding, seen: Any, legal: Any) -> tuple[Array, Array]:
        """The network's input and the mask, for an outside environment."""
        mask = np.zeros(game.actions, np.bool_)
        frame = np.zeros(np.prod(coding.shape), np.float32)
        try:
            coding.allow(self._seat, legal, mask)
            space = coding.observations[self._seat]
            is_float32 = getattr(seen, "dtype", None) == np.float32
            if is_float32 and seen.shape == game.observation != space.shape:
                return np.array(seen), mask  # from `Position.observation`, so already coded
            if space.kind == "box" and np.ndim(seen) == 1:  # as OpenSpiel gives its tensors
                seen = np.reshape(seen, space.shape)
            coding.write(self._seat, seen, frame)
        except (ValueError, LookupError, TypeError) as error:
            raise SelfplayError(f"what was given does not fit {game}: {error}") from None
        return self._stacked(game, coding, frame), mask

    def _stacked(self, game: GameInfo, coding: Coding, frame: Array) -> Array:
        depth = game.observation[0] // coding.shape[0]
        if depth > 1 and len(coding.actions) > 1:  # frames from the others' turns would be missing
            raise SelfplayError("with frame_stack and several seats, give position.observation()")
        earlier = self._frames or [frame] * depth
        self._frames = [*earlier[1:], frame]
        return np.concatenate(self._frames)

    def _mask(self, legal: Any) -> Array:
        if legal is None:
            if self._game is None:
                raise SelfplayError("this player suits any game, so give it the legal actions")
            return np.ones(self._game.actions, np.bool_)
        listed = legal if isinstance(legal, list) else np.flatnonzero(legal).tolist()
        count = self._game.actions if self._game else max(listed, default=0) + 1
        if not all(0 <= action < count for action in listed):
            raise SelfplayError(f"legal actions {listed} are not all in 0-{count - 1}")
        return np.isin(np.arange(count), listed)
