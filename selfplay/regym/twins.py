"""Regym's games on the compiled rules, with the observations that their gym packages give."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from selfplay.base.arrays import Array
from selfplay.games import kuhn
from selfplay.games.connect4 import Connect4
from selfplay.games.rps import RockPaperScissors
from selfplay.rules.compiled import CompiledTask


class Twin(CompiledTask):
    @staticmethod
    @abstractmethod
    def native_size(inputs: int) -> int:
        """The numbers in the package's observation, where ours has so many `inputs`."""

    @staticmethod
    @abstractmethod
    def inputs(native: Array, seats: Array) -> Array:
        """The reverse of `native`, from [n, numbers] to [n, inputs]. It is linear."""


class Connect4Twin(Twin):
    def __init__(self) -> None:
        super().__init__(Connect4(), "connect4")

    def native(self, states: Array, seats: Array) -> Sequence[Any]:
        """Each is [empty, own, opposing], by column and then by row."""
        discs = np.array(super().native(states, seats), np.int64).swapaxes(2, 3)
        return list(np.concatenate([1 - discs.sum(1, keepdims=True), discs], 1).copy())

    @staticmethod
    def native_size(inputs: int) -> int:
        return inputs // 2 * 3

    @staticmethod
    def inputs(native: Array, seats: Array) -> Array:
        return native.reshape(-1, 3, 7, 6)[:, 1:].swapaxes(2, 3).reshape(len(native), -1)


class RockPaperScissorsTwin(Twin):
    def __init__(self, max_repetitions: int = 10, stacked_observations: int = 3) -> None:
        settings = {"rounds": max_repetitions, "recall": stacked_observations}
        super().__init__(RockPaperScissors.parse(settings, ""), "rps")

    def native(self, states: Array, seats: Array) -> Sequence[Any]:
        """Each round, oldest first, is one-hot: 3 * seat 0's throw + seat 1's, or 9 for none."""
        seen = self.observe(states, np.zeros_like(seats))[0]
        first, second = (seen.reshape(len(states), -1, 2, 4).argmax(3) - 1).transpose(2, 0, 1)
        return list(np.eye(10)[np.where(first < 0, 9, 3 * first + second)[:, ::-1]])

    @staticmethod
    def native_size(inputs: int) -> int:
        return inputs // 8 * 10

    @staticmethod
    def inputs(native: Array, seats: Array) -> Array:
        rounds = native.reshape(len(native), -1, 10)[:, ::-1]
        joint = rounds[..., :9].reshape(len(native), -1, 3, 3)
        throws = [np.concatenate([rounds[..., 9:], joint.sum(axis)], 2) for axis in (3, 2)]
        by_seat = np.stack(throws, 2)  # [n, rounds, seats, none and the three throws]
        own_first = np.where(seats[:, None, None, None] == 0, by_seat, by_seat[:, :, ::-1])
        return own_first.reshape(len(native), -1)


class KuhnTwin(Twin):
    BETTING, STAKES = 5, 17  # where these parts of the package's observation begin

    def __init__(self) -> None:
        super().__init__(kuhn.Kuhn(), "kuhn")

    def native(self, states: Array, seats: Array) -> Sequence[Any]:
        """One-hot, the seat and its card; then for each seat, up to the first bet and after it,
        [no move, pass, bet]; then both stakes."""
        seen = []
        for state, ours in zip(states, self.observe(states, seats)[0], strict=True):
            betting = np.zeros((2, 2), np.int64)  # [whether there has been a bet, seat]
            stakes = np.ones(2, np.int64)
            for time, move in enumerate(state[kuhn.HISTORY :][: state[kuhn.MOVES]]):
                betting[stakes.max() - 1, time % 2] = 1 + move
                stakes[time % 2] += move
            parts = [ours[: self.BETTING], np.eye(3)[betting].ravel(), stakes]
            seen.append(np.concatenate(parts).astype(np.int64))
        return seen

    @staticmethod
    def native_size(inputs: int) -> int:
        return KuhnTwin.STAKES + 2

    @staticmethod
    def inputs(native: Array, seats: Array) -> Array:
        moves = native[:, KuhnTwin.BETTING : KuhnTwin.STAKES].reshape(-1, 2, 2, 3)[..., 1:]
        first = moves[:, 0, 0]
        second = moves[:, :, 1].sum(1)
        return np.hstack([native[:, : KuhnTwin.BETTING], first, second])


TWINS: dict[str, Any] = {
    "Connect4-v0": Connect4Twin,
    "RockPaperScissors-v0": RockPaperScissorsTwin,
    "KuhnPoker-v0": KuhnTwin,
}
