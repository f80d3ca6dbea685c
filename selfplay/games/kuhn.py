"""Kuhn poker. Actions: 0 passes (check or fold), 1 bets (bet or call). Cards are 0 < 1 < 2."""

import numpy as np

from selfplay.base.arrays import Array
from selfplay.pictures.scenes import FACE_DOWN, Cards, SceneGame
from selfplay.rules.task import CHANCE, OVER, Spec

PASS, BET = 0, 1
CARDS = 3
NOT_DEALT = -1
FACES = ("J♠", "Q♠", "K♠", FACE_DOWN)  # the last is NOT_DEALT's

# The fields of the state.
HAND = (0, 1)  # each seat's card
TURN = 2
MOVES = 3
HISTORY = 4  # the first of three actions

# Where each one-hot part of an observation begins.
SEEN_SEAT = 0
SEEN_HAND = SEEN_SEAT + 2
SEEN_HISTORY = SEEN_HAND + CARDS  # the first two actions; a third ends the game


def pay(state: Array, winner: int, stake: int, rewards: Array) -> None:
    state[TURN] = OVER
    rewards[winner] = stake
    rewards[1 - winner] = -stake


class Kuhn(SceneGame):
    """Three cards, an ante of 1 and one bet of 1."""

    check_bounds = False

    def spec(self) -> Spec:
        return Spec(
            (9,),
            actions=2,
            max_steps=3,
            chance_outcomes=CARDS,
            hidden_information=True,
            win_draw_loss=False,
            max_return=2,
            roles=True,
        )

    def start(self) -> Array:
        return np.array([NOT_DEALT, NOT_DEALT, CHANCE, 0, 0, 0, 0], np.int8)

    @staticmethod
    def turn(state: Array) -> int:
        return int(state[TURN])

    @staticmethod
    def chance(state: Array, out: Array) -> None:
        for card in range(CARDS):
            out[card] = card != state[HAND[0]]

    @staticmethod
    def legal(state: Array, seat: int, out: Array) -> None:
        out[:] = True

    @staticmethod
    def apply(state: Array, seat: int, action: int, rewards: Array) -> None:
        if seat == CHANCE:
            if state[HAND[0]] == NOT_DEALT:
                state[HAND[0]] = action
            else:
                state[HAND[1]] = action
                state[TURN] = 0
            return
        moves = state[MOVES]
        facing_bet = moves > 0 and state[HISTORY + moves - 1] == BET
        higher = 0 if state[HAND[0]] > state[HAND[1]] else 1
        state[HISTORY + moves] = action
        state[MOVES] += 1
        if facing_bet and action == BET:  # a call
            pay(state, higher, 2, rewards)
        elif facing_bet:  # a fold
            pay(state, 1 - seat, 1, rewards)
        elif moves > 0 and action == PASS:  # both have checked
            pay(state, higher, 1, rewards)
        else:
            state[TURN] = 1 - seat

    @staticmethod
    def observe(state: Array, seat: int, out: Array) -> None:
        out[SEEN_SEAT + seat] = 1
        if state[HAND[seat]] != NOT_DEALT:
            out[SEEN_HAND + state[HAND[seat]]] = 1
        for move in range(min(state[MOVES], 2)):
            out[SEEN_HISTORY + 2 * move + state[HISTORY + move]] = 1

    def scene(self, state: Array, seat: int | None) -> Cards:
        moves = state[HISTORY : HISTORY + state[MOVES]].tolist()
        stakes = [1 + sum(moves[0::2]), 1 + sum(moves[1::2])]
        level = stakes[0] == stakes[1]
        shown = seat is None or (state[TURN] == OVER and level)  # after a fold, nobody shows
        faces = [FACES[card] for card in state[list(HAND)]]
        hands = [faces[each] if shown or each == seat else FACE_DOWN for each in (0, 1)]
        return Cards(hands, [], stakes, ["check", "bet"] if level else ["fold", "call"])

    def action_name(self, seat: int, action: int) -> str:
        return ("check or fold", "bet or call")[action]
