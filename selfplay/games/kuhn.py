"""Kuhn poker. Actions: 0 passes (check or fold), 1 bets (bet or call). Cards are 0 < 1 < 2."""

import numpy as np

from selfplay.base.arrays import Array
from selfplay.pictures.scenes import FACE_DOWN, Cards, Staged
from selfplay.rules.task import CHANCE, OVER, Spec

PASS, BET = 0, 1
# The state is each seat's card (-1 until dealt), then:
TURN, MOVES, HISTORY = 2, 3, 4
FACES = ("J♠", "Q♠", "K♠", FACE_DOWN)  # the last is card -1


class Kuhn(Staged):
    """Three cards, an ante of 1 and one bet of 1."""

    check_bounds = False

    def spec(self) -> Spec:
        return Spec(
            (9,),
            actions=2,
            max_steps=3,
            chance_outcomes=3,
            hidden_information=True,
            win_draw_loss=False,
            max_return=2,
            roles=True,
        )

    def start(self) -> Array:
        return np.array([-1, -1, CHANCE, 0, 0, 0, 0], np.int8)

    @staticmethod
    def turn(state: Array) -> int:
        return int(state[TURN])

    @staticmethod
    def chance(state: Array, out: Array) -> None:
        for card in range(3):
            out[card] = card != state[0]

    @staticmethod
    def legal(state: Array, seat: int, out: Array) -> None:
        out[:] = True

    @staticmethod
    def apply(state: Array, seat: int, action: int, rewards: Array) -> None:
        if seat == CHANCE:
            if state[0] < 0:
                state[0] = action
            else:
                state[1], state[TURN] = action, 0
            return
        moves = state[MOVES]
        state[HISTORY + moves], state[MOVES] = action, moves + 1
        higher = 0 if state[0] > state[1] else 1
        if moves and state[HISTORY + moves - 1] == BET:
            winner, stake = (higher, 2) if action == BET else (1 - seat, 1)
        elif moves and action == PASS:
            winner, stake = higher, 1
        else:
            state[TURN] = 1 - seat
            return
        state[TURN] = OVER
        rewards[winner], rewards[1 - winner] = stake, -stake

    @staticmethod
    def observe(state: Array, seat: int, out: Array) -> None:
        out[seat] = 1
        if state[seat] >= 0:
            out[2 + state[seat]] = 1
        for move in range(min(state[MOVES], 2)):
            out[5 + 2 * move + state[HISTORY + move]] = 1

    def scene(self, state: Array, seat: int | None) -> Cards:
        moves = state[HISTORY : HISTORY + state[MOVES]].tolist()
        stakes = [1 + sum(moves[0::2]), 1 + sum(moves[1::2])]
        level = stakes[0] == stakes[1]
        shown = seat is None or (state[TURN] == OVER and level)  # after a fold, nobody shows
        hands = [FACES[state[each]] if shown or each == seat else FACE_DOWN for each in (0, 1)]
        return Cards(hands, [], stakes, ["check", "bet"] if level else ["fold", "call"])

    def action_name(self, seat: int, action: int) -> str:
        return ("check or fold", "bet or call")[action]
