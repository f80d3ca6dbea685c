"""Deals again the cards that one seat cannot see."""

import numpy as np

from selfplay.base.arrays import Array, Generator
from selfplay.games.euchre.cards import CARDS, SUIT
from selfplay.games.euchre.rules import DISCARDED, PLAYED, SEATS
from selfplay.rules.state import State


def redeal(state: State, seat: int, rng: Generator) -> None:
    """Every deal is equally likely in which no seat holds a suit that it has failed to follow."""
    cards = np.empty(CARDS, np.int64)
    room = np.zeros(PLAYED, np.int64)  # how many of them lie in each place
    count = 0
    for card in range(CARDS):
        place = state.places[card]
        own_discard = place == DISCARDED and seat == state.dealer
        is_public = place == PLAYED or card == state.upcard
        if not (place == seat or is_public or own_discard):
            cards[count] = card
            room[place] += 1
            count += 1
    while not _try_deal(state, cards[:count], room.copy(), rng):
        pass


def _try_deal(state: State, cards: Array, room: Array, rng: Generator) -> bool:
    for dealt, card in enumerate(cards):
        slot = int(rng.random() * (len(cards) - dealt))
        place = 0
        while slot >= room[place]:
            slot -= room[place]
            place += 1
        if place < SEATS and state.voids[place, SUIT[state.trump, card]]:
            return False
        room[place] -= 1
        state.places[card] = place
    return True
