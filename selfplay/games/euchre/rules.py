"""The state of a hand of euchre, and what each phase allows and does."""

import numpy as np

from selfplay.base.arrays import Array
from selfplay.games.euchre.cards import CARDS, STRENGTH, SUIT, SUITS
from selfplay.rules.state import State
from selfplay.rules.task import CHANCE, OVER

SEATS = 4
TRICKS = 5
NONE = -1

# The actions after the cards.
PASS = CARDS
NAME_SUIT = PASS + 1  # the first of four
ALONE = NAME_SUIT + SUITS
WITH_PARTNER = ALONE + 1
ACTIONS = WITH_PARTNER + 1

DEALING, BIDDING, DISCARDING, GOING_ALONE, PLAYING = range(5)

# Where a card can be, apart from in a seat's hand.
STOCK, TURNED_UP, DISCARDED, PLAYED = range(SEATS, SEATS + 4)


def new_state() -> State:
    return State(
        turn=np.int16(CHANCE),
        phase=np.int16(DEALING),
        dealer=np.int16(NONE),
        dealt=np.int16(0),
        places=np.full(CARDS, STOCK, np.int16),
        upcard=np.int16(NONE),
        passes=np.int16(0),
        trump=np.int16(NONE),
        maker=np.int16(NONE),
        absent=np.int16(NONE),  # the partner of a maker who goes alone
        players=np.full(CARDS, NONE, np.int16),  # who played each card
        voids=np.zeros((SEATS, SUITS), np.bool_),  # the suits that each has failed to follow
        trick=np.full(SEATS, NONE, np.int16),  # each seat's card in this one
        led=np.int16(NONE),  # its suit
        winner=np.int16(NONE),  # of this trick so far
        tricks=np.zeros(2, np.int16),  # taken by each team
    )


def deal(state: State, outcome: int) -> None:
    """The dealer is drawn, then five cards for each seat from the dealer on, then the upcard."""
    if state.dealer == NONE:
        state.dealer = outcome
    elif state.dealt < SEATS * TRICKS:
        state.places[outcome] = (state.dealer + state.dealt) % SEATS
        state.dealt += 1
    else:
        state.places[outcome] = TURNED_UP
        state.upcard = outcome
        state.phase = BIDDING
        state.turn = (state.dealer + 1) % SEATS


def mark_bids(state: State, out: Array) -> None:
    """The upcard's suit in the first round, and any other in the second. The dealer is stuck."""
    is_first_round = state.passes < SEATS
    out[PASS] = state.passes < 2 * SEATS - 1
    for suit in range(SUITS):
        out[NAME_SUIT + suit] = (suit == state.upcard % SUITS) == is_first_round


def mark_cards(state: State, seat: int, out: Array) -> None:
    """A seat follows suit if it can. The dealer may not discard the upcard."""
    can_follow = False
    for card in range(CARDS):
        can_follow |= state.places[card] == seat and SUIT[state.trump, card] == state.led
    for card in range(CARDS):
        follows = SUIT[state.trump, card] == state.led
        out[card] = state.places[card] == seat and (follows or not can_follow)
    if state.phase == DISCARDING:
        out[state.upcard] = False


def bid(state: State, seat: int, action: int) -> None:
    if action == PASS:
        state.passes += 1
        state.turn = (seat + 1) % SEATS
        return
    state.trump = action - NAME_SUIT
    state.maker = seat
    if state.passes < SEATS:  # the dealer takes the upcard
        state.places[state.upcard] = state.dealer
        state.phase = DISCARDING
        state.turn = state.dealer
    else:
        state.phase = GOING_ALONE


def discard(state: State, card: int) -> None:
    state.places[card] = DISCARDED
    state.phase = GOING_ALONE
    state.turn = state.maker


def begin_play(state: State, alone: bool) -> None:
    if alone:
        state.absent = (state.maker + 2) % SEATS
    state.phase = PLAYING
    state.turn = next_seat(state, state.dealer)


def next_seat(state: State, seat: int) -> int:
    following = (seat + 1) % SEATS
    return (following + 1) % SEATS if following == state.absent else following


def play(state: State, seat: int, card: int, rewards: Array) -> None:
    state.places[card] = PLAYED
    state.players[card] = seat
    state.trick[seat] = card
    suit = SUIT[state.trump, card]
    if state.led == NONE:
        state.led = suit
        state.winner = seat
    if suit != state.led:
        state.voids[seat, state.led] = True
    if would_win(state, card):
        state.winner = seat
    state.turn = next_seat(state, seat)
    if state.trick[state.turn] != NONE:
        end_trick(state, rewards)


def would_win(state: State, card: int) -> bool:
    """Whether `card` beats the best one in a trick that has begun."""
    suit = SUIT[state.trump, card]
    is_higher = STRENGTH[state.trump, card] > STRENGTH[state.trump, state.trick[state.winner]]
    return bool(is_higher and (suit == state.led or suit == state.trump))


def end_trick(state: State, rewards: Array) -> None:
    state.tricks[state.winner % 2] += 1
    state.turn = state.winner
    state.led = NONE
    for seat in range(SEATS):
        state.trick[seat] = NONE
    if state.tricks[0] + state.tricks[1] == TRICKS:
        state.turn = OVER
        points = makers_points(state)
        for seat in range(SEATS):
            rewards[seat] = points if seat % 2 == state.maker % 2 else -points


def makers_points(state: State) -> int:
    taken = state.tricks[state.maker % 2]
    if taken == TRICKS:
        return 2 if state.absent == NONE else 4
    return 1 if 2 * taken > TRICKS else -2
