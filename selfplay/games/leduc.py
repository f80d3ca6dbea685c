"""Leduc poker. Actions: 0 fold, 1 check or call, 2 raise. Cards are 0-5; card // 2 is the rank."""

import numpy as np

from selfplay.base.arrays import Array
from selfplay.pictures.scenes import FACE_DOWN, Cards, Staged
from selfplay.rules.task import CHANCE, OVER, Spec

FOLD, CALL, RAISE = 0, 1, 2
RAISE_SIZES, MAX_RAISES = (2, 4), 2
# The state is each seat's card (-1 until dealt), then:
PUBLIC, TURN, ROUND, MOVES, RAISES = 2, 3, 4, 5, 6
STAKES = 7  # one for each seat
HISTORY = 9  # up to four moves in each of the two rounds; 0 until made
FACES = ("J♠", "J♥", "Q♠", "Q♥", "K♠", "K♥", FACE_DOWN)  # the last is card -1


def strength(state: Array, seat: int) -> int:
    """A pair with the public card beats any high card."""
    rank = int(state[seat]) // 2
    return rank + 3 if rank == state[PUBLIC] // 2 else rank


def pay(state: Array, winner: int, rewards: Array) -> None:
    stake = state[STAKES + 1 - winner]
    rewards[winner], rewards[1 - winner] = stake, -stake


class Leduc(Staged):
    """Six cards, an ante of 1, and a betting round before and after one public card."""

    check_bounds = False

    def spec(self) -> Spec:
        return Spec(
            (24,),
            actions=3,
            max_steps=8,
            chance_outcomes=6,
            hidden_information=True,
            win_draw_loss=False,
            max_return=13,
            roles=True,
        )

    def start(self) -> Array:
        return np.array([-1, -1, -1, CHANCE, 0, 0, 0, 1, 1] + [0] * 8, np.int8)

    @staticmethod
    def turn(state: Array) -> int:
        return int(state[TURN])

    @staticmethod
    def chance(state: Array, out: Array) -> None:
        for card in range(6):
            out[card] = card != state[0] and card != state[1]

    @staticmethod
    def legal(state: Array, seat: int, out: Array) -> None:
        out[FOLD] = state[STAKES + seat] < state[STAKES + 1 - seat]
        out[CALL] = True
        out[RAISE] = state[RAISES] < MAX_RAISES

    @staticmethod
    def apply(state: Array, seat: int, action: int, rewards: Array) -> None:
        if seat == CHANCE:
            slot = 0 if state[0] < 0 else 1 if state[1] < 0 else PUBLIC
            state[slot], state[TURN] = action, CHANCE if slot == 0 else 0
            return
        if action == FOLD:
            state[TURN] = OVER
            pay(state, 1 - seat, rewards)
            return
        state[HISTORY + 4 * state[ROUND] + state[MOVES]] = action
        state[MOVES] += 1
        state[STAKES + seat], state[TURN] = state[STAKES + 1 - seat], 1 - seat
        if action == RAISE:
            state[STAKES + seat] += RAISE_SIZES[state[ROUND]]
            state[RAISES] += 1
        elif state[MOVES] > 1 and state[ROUND] == 0:
            state[TURN], state[ROUND], state[MOVES], state[RAISES] = CHANCE, 1, 0, 0
        elif state[MOVES] > 1:
            state[TURN] = OVER
            lead = strength(state, 0) - strength(state, 1)
            if lead:
                pay(state, 0 if lead > 0 else 1, rewards)

    @staticmethod
    def observe(state: Array, seat: int, out: Array) -> None:
        out[seat] = 1
        if state[seat] >= 0:  # suits never matter, so only ranks are shown
            out[2 + state[seat] // 2] = 1
        if state[PUBLIC] >= 0:
            out[5 + state[PUBLIC] // 2] = 1
        for move in range(8):
            if state[HISTORY + move]:
                out[8 + 2 * move + state[HISTORY + move] - CALL] = 1

    def scene(self, state: Array, seat: int | None) -> Cards:
        stakes = state[STAKES : STAKES + 2].tolist()
        level = stakes[0] == stakes[1]
        shown = seat is None or (state[TURN] == OVER and level)  # after a fold, nobody shows
        hands = [FACES[state[each]] if shown or each == seat else FACE_DOWN for each in (0, 1)]
        options = ["fold", "check", "bet"] if level else ["fold", "call", "raise"]
        return Cards(hands, [FACES[state[PUBLIC]]], stakes, options)

    def action_name(self, seat: int, action: int) -> str:
        return ("fold", "check or call", "bet or raise")[action]
