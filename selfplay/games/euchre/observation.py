"""What a seat knows of a hand. Seats count on from its own, and suits from trumps.

Until trumps are named, the upcard's suit stands for them.
"""

from selfplay.base.arrays import Array
from selfplay.games.euchre.cards import CARDS, SEEN_SUIT, SUITS
from selfplay.games.euchre.rules import (
    DEALING,
    DISCARDED,
    NONE,
    PLAYING,
    SEATS,
    TRICKS,
    would_win,
)
from selfplay.rules.state import State

# Where each part begins. Actions name real cards and suits, so the hand is also shown as it is.
REAL_HAND = 0
REAL_TRUMP = REAL_HAND + CARDS
HAND = REAL_TRUMP + SUITS
WINNING_CARDS = HAND + CARDS  # real cards of the hand that would take the lead in this trick
UPCARD = WINNING_CARDS + CARDS
DISCARD = UPCARD + CARDS  # for the dealer alone
PLAYED_BY = DISCARD + CARDS  # a set of cards for each seat
IN_TRICK = PLAYED_BY + SEATS * CARDS
VOIDS = IN_TRICK + CARDS
LED = VOIDS + SEATS * SUITS
WINNER = LED + SUITS
DEALER = WINNER + SEATS
MAKER = DEALER + SEATS
ALONE = MAKER + SEATS
PASSES = ALONE + 1
PHASE = PASSES + 2 * SEATS
TAKEN = PHASE + PLAYING + 1  # by its own team, and by the other
HAS_PLAYED = TAKEN + 2 * (TRICKS + 1)
INPUTS = HAS_PLAYED + SEATS


def observe(state: State, seat: int, out: Array) -> None:
    trump = state.trump if state.trump != NONE else max(state.upcard, 0) % SUITS
    _show_cards(state, seat, trump, out)
    out[PHASE + state.phase] = 1
    if state.phase == DEALING:
        return
    out[REAL_TRUMP + trump] = 1
    out[DEALER + (state.dealer - seat) % SEATS] = 1
    out[PASSES + state.passes] = 1
    if state.maker != NONE:
        out[MAKER + (state.maker - seat) % SEATS] = 1
    out[ALONE] = state.absent != NONE
    out[TAKEN + state.tricks[seat % 2]] = 1
    out[TAKEN + TRICKS + 1 + state.tricks[1 - seat % 2]] = 1
    if state.led != NONE:
        out[LED + SEEN_SUIT[trump, state.led]] = 1
        out[WINNER + (state.winner - seat) % SEATS] = 1
    for other in range(SEATS):
        place = (other - seat) % SEATS
        out[HAS_PLAYED + place] = state.trick[other] != NONE
        for suit in range(SUITS):
            out[VOIDS + place * SUITS + SEEN_SUIT[trump, suit]] = state.voids[other, suit]


def _show_cards(state: State, seat: int, trump: int, out: Array) -> None:
    for card in range(CARDS):
        seen = card - card % SUITS + SEEN_SUIT[trump, card % SUITS]
        out[UPCARD + seen] = card == state.upcard
        out[DISCARD + seen] = state.places[card] == DISCARDED and seat == state.dealer
        if state.places[card] == seat:
            out[REAL_HAND + card] = 1
            out[HAND + seen] = 1
            out[WINNING_CARDS + card] = state.led != NONE and would_win(state, card)
        player = state.players[card]
        if player != NONE:
            out[PLAYED_BY + (player - seat) % SEATS * CARDS + seen] = 1
            out[IN_TRICK + seen] = state.trick[player] == card
