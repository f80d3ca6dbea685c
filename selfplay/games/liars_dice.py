"""Liar's Dice for two, with one die each. Sixes are wild.

Actions 0-11 bid that a quantity of the dice show a face: (quantity - 1) * 6 + face - 1. Each bid
must be higher than the last. Action 12 calls the last bid a lie. A chance outcome is face - 1.
"""

import numpy as np

from selfplay.base.arrays import Array, Generator
from selfplay.rules.game import Game
from selfplay.rules.state import State
from selfplay.rules.task import CHANCE, OVER, Spec

FACES = 6
WILD = FACES - 1
BIDS = 2 * FACES
LIAR = BIDS
NONE = -1

# Where each part of an observation begins.
SEEN_SEAT = 0
SEEN_DIE = SEEN_SEAT + 2
SEEN_BIDS = SEEN_DIE + FACES  # the seat's own, and then the other's
SEEN_LAST_BID = SEEN_BIDS + 2 * BIDS
INPUTS = SEEN_LAST_BID + BIDS


def is_true(state: State, bid: int) -> bool:
    showing = 0
    for die in state.dice:
        if die == bid % FACES or die == WILD:
            showing += 1
    return showing > bid // FACES


class LiarsDice(Game):
    """Each seat rolls a hidden die, and they bid on both until one calls the other a liar."""

    check_bounds = False
    sides = ("First", "Second")

    def spec(self) -> Spec:
        return Spec(
            (INPUTS,),
            actions=BIDS + 1,
            max_steps=BIDS + 1,
            chance_outcomes=FACES,
            hidden_information=True,
            roles=True,
        )

    def start(self) -> State:
        return State(
            turn=np.int8(CHANCE),
            dice=np.full(2, NONE, np.int8),
            last_bid=np.int8(NONE),
            bidders=np.full(BIDS, NONE, np.int8),  # who made each bid
        )

    @staticmethod
    def turn(state: State) -> int:
        return int(state.turn)

    @staticmethod
    def chance(state: State, out: Array) -> None:
        for face in range(FACES):
            out[face] = 1

    @staticmethod
    def legal(state: State, seat: int, out: Array) -> None:
        for bid in range(state.last_bid + 1, BIDS):
            out[bid] = True
        out[LIAR] = state.last_bid != NONE

    @staticmethod
    def apply(state: State, seat: int, action: int, rewards: Array) -> None:
        if seat == CHANCE and state.dice[0] == NONE:
            state.dice[0] = action
        elif seat == CHANCE:
            state.dice[1] = action
            state.turn = 0
        elif action == LIAR:
            winner = 1 - seat if is_true(state, state.last_bid) else seat
            rewards[winner] = 1
            rewards[1 - winner] = -1
            state.turn = OVER
        else:
            state.last_bid = action
            state.bidders[action] = seat
            state.turn = 1 - seat

    @staticmethod
    def observe(state: State, seat: int, out: Array) -> None:
        out[SEEN_SEAT + seat] = 1
        if state.dice[seat] != NONE:
            out[SEEN_DIE + state.dice[seat]] = 1
        for bid in range(BIDS):
            out[SEEN_BIDS + bid] = state.bidders[bid] == seat
            out[SEEN_BIDS + BIDS + bid] = state.bidders[bid] == 1 - seat
        if state.last_bid != NONE:
            out[SEEN_LAST_BID + state.last_bid] = 1

    @staticmethod
    def redeal(state: State, seat: int, rng: Generator) -> None:
        state.dice[1 - seat] = int(rng.random() * FACES)

    def action_name(self, seat: int, action: int) -> str:
        return "liar" if action == LIAR else f"{action // FACES + 1}x{action % FACES + 1}"

    def text(self, state: State, seat: int | None) -> str:
        shown = (0, 1) if seat is None or state.turn == OVER else (seat,)
        lines = [f"{self.sides[each]} rolled a {state.dice[each] + 1}" for each in shown]
        for bid, bidder in enumerate(state.bidders.tolist()):
            if bidder != NONE:
                lines.append(f"{self.sides[bidder]} bid {self.action_name(bidder, bid)}")
        return "\n".join(lines)
