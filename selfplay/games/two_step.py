"""The two-step game of QMIX (Rashid et al., 2018), in which the safe branch is a local optimum."""

import numpy as np

from selfplay.base.arrays import Array
from selfplay.rules.game import Game
from selfplay.rules.task import EVERYONE, OVER, Spec

STAGE, PENDING = 0, 1  # the state; the second is seat 0's action, until seat 1 has moved
START, SAFE, RISKY, DONE = range(4)
SAFE_PAY = 7  # to the team, which shares it
RISKY_PAY = (0, 1, 8)  # by how many seats play 1


class TwoStep(Game):
    """Seat 0 picks a branch. One pays 7; the other 8 if both play 1, 0 if neither, or else 1."""

    check_bounds = False

    def spec(self) -> Spec:
        return Spec(
            (6,),
            actions=2,
            max_steps=2,
            simultaneous=True,
            zero_sum=False,
            win_draw_loss=False,
            max_return=4,
            roles=True,
        )

    def start(self) -> Array:
        return np.array([START, 0], np.int8)

    @staticmethod
    def turn(state: Array) -> int:
        return OVER if state[STAGE] == DONE else EVERYONE

    @staticmethod
    def legal(state: Array, seat: int, out: Array) -> None:
        out[:] = True

    @staticmethod
    def apply(state: Array, seat: int, action: int, rewards: Array) -> None:
        if seat == 0:
            state[PENDING] = action
        elif state[STAGE] == START:
            state[STAGE] = RISKY if state[PENDING] else SAFE
        else:
            pay = SAFE_PAY if state[STAGE] == SAFE else RISKY_PAY[state[PENDING] + action]
            rewards[:] = pay / 2
            state[STAGE] = DONE

    @staticmethod
    def observe(state: Array, seat: int, out: Array) -> None:
        if state[STAGE] != DONE:
            out[state[STAGE] + 3 * seat] = 1
