"""Leduc poker. Actions: 0 fold, 1 check or call, 2 raise. Cards are 0-5; card // 2 is the rank."""

import numpy as np

from selfplay.base.arrays import Array
from selfplay.pictures.scenes import FACE_DOWN, Cards, SceneGame
from selfplay.rules.task import CHANCE, OVER, Spec

FOLD, CALL, RAISE = 0, 1, 2
RANKS = 3
CARDS = 2 * RANKS
ANTE = 1
RAISE_SIZES = (2, 4)  # in the first round and the second
MAX_RAISES = 2  # a round
ROUND_MOVES = 4  # at most: check, bet, raise, call
NOT_DEALT = -1
FACES = ("J♠", "J♥", "Q♠", "Q♥", "K♠", "K♥", FACE_DOWN)  # the last is NOT_DEALT's

# The fields of the state.
HAND = (0, 1)  # each seat's card
PUBLIC = 2  # the card on the table
TURN = 3
ROUND = 4
MOVES = 5  # in this round
RAISES = 6  # in this round
STAKE = (7, 8)  # each seat's chips in the pot
HISTORY = 9  # the first of 2 * ROUND_MOVES actions, each 0 until it is made
STATE_SIZE = HISTORY + 2 * ROUND_MOVES

# Where each one-hot part of an observation begins. Suits never matter, so only ranks are shown.
SEEN_SEAT = 0
SEEN_HAND = SEEN_SEAT + 2
SEEN_PUBLIC = SEEN_HAND + RANKS
SEEN_HISTORY = SEEN_PUBLIC + RANKS  # call or raise, for each move of the history
INPUTS = SEEN_HISTORY + 2 * 2 * ROUND_MOVES


def deal(state: Array, card: int) -> None:
    if state[HAND[0]] == NOT_DEALT:
        state[HAND[0]] = card
        return
    state[HAND[1] if state[HAND[1]] == NOT_DEALT else PUBLIC] = card
    state[TURN] = 0


def strength(state: Array, seat: int) -> int:
    """A pair with the public card beats any high card."""
    rank = int(state[HAND[seat]]) // 2
    return rank + RANKS if rank == state[PUBLIC] // 2 else rank


def pay(state: Array, winner: int, rewards: Array) -> None:
    loser = 1 - winner
    rewards[winner] = state[STAKE[loser]]
    rewards[loser] = -state[STAKE[loser]]


def end_round(state: Array, rewards: Array) -> None:
    """Deal the public card after the first round, and show the hands after the second."""
    if state[ROUND] == 0:
        state[TURN] = CHANCE
        state[ROUND] = 1
        state[MOVES] = 0
        state[RAISES] = 0
        return
    state[TURN] = OVER
    lead = strength(state, 0) - strength(state, 1)
    if lead != 0:
        pay(state, 0 if lead > 0 else 1, rewards)


class Leduc(SceneGame):
    """Six cards, an ante of 1, and a betting round before and after one public card."""

    check_bounds = False

    def spec(self) -> Spec:
        return Spec(
            (INPUTS,),
            actions=3,
            max_steps=2 * ROUND_MOVES,
            chance_outcomes=CARDS,
            hidden_information=True,
            win_draw_loss=False,
            max_return=ANTE + MAX_RAISES * sum(RAISE_SIZES),
            roles=True,
        )

    def start(self) -> Array:
        state = np.zeros(STATE_SIZE, np.int8)
        state[[*HAND, PUBLIC]] = NOT_DEALT
        state[list(STAKE)] = ANTE
        state[TURN] = CHANCE
        return state

    @staticmethod
    def turn(state: Array) -> int:
        return int(state[TURN])

    @staticmethod
    def chance(state: Array, out: Array) -> None:
        for card in range(CARDS):
            out[card] = card != state[HAND[0]] and card != state[HAND[1]]

    @staticmethod
    def legal(state: Array, seat: int, out: Array) -> None:
        out[FOLD] = state[STAKE[seat]] < state[STAKE[1 - seat]]
        out[CALL] = True
        out[RAISE] = state[RAISES] < MAX_RAISES

    @staticmethod
    def apply(state: Array, seat: int, action: int, rewards: Array) -> None:
        if seat == CHANCE:
            deal(state, action)
            return
        other = 1 - seat
        if action == FOLD:
            state[TURN] = OVER
            pay(state, other, rewards)
            return
        state[HISTORY + ROUND_MOVES * state[ROUND] + state[MOVES]] = action
        state[MOVES] += 1
        state[STAKE[seat]] = state[STAKE[other]]
        state[TURN] = other
        if action == RAISE:
            state[STAKE[seat]] += RAISE_SIZES[state[ROUND]]
            state[RAISES] += 1
        elif state[MOVES] > 1:  # an opening check leaves the round open
            end_round(state, rewards)

    @staticmethod
    def observe(state: Array, seat: int, out: Array) -> None:
        out[SEEN_SEAT + seat] = 1
        if state[HAND[seat]] != NOT_DEALT:
            out[SEEN_HAND + state[HAND[seat]] // 2] = 1
        if state[PUBLIC] != NOT_DEALT:
            out[SEEN_PUBLIC + state[PUBLIC] // 2] = 1
        for move in range(2 * ROUND_MOVES):
            action = state[HISTORY + move]
            if action:
                out[SEEN_HISTORY + 2 * move + action - CALL] = 1

    def scene(self, state: Array, seat: int | None) -> Cards:
        stakes = state[list(STAKE)].tolist()
        level = stakes[0] == stakes[1]
        shown = seat is None or (state[TURN] == OVER and level)  # after a fold, nobody shows
        faces = [FACES[card] for card in state[list(HAND)]]
        hands = [faces[each] if shown or each == seat else FACE_DOWN for each in (0, 1)]
        options = ["fold", "check", "bet"] if level else ["fold", "call", "raise"]
        return Cards(hands, [FACES[state[PUBLIC]]], stakes, options)

    def action_name(self, seat: int, action: int) -> str:
        return ("fold", "check or call", "bet or raise")[action]
