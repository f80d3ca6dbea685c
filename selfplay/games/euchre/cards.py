"""The 24 cards, and how a trump suit orders them. A card is rank * 4 + suit."""

import numpy as np

SUIT_NAMES = "CDHS"
RANK_NAMES = "9TJQKA"
SUITS = len(SUIT_NAMES)
CARDS = SUITS * len(RANK_NAMES)
JACK = RANK_NAMES.index("J")
TRUMPS = len(RANK_NAMES) + 1


def name(card: int) -> str:
    return SUIT_NAMES[card % SUITS] + RANK_NAMES[card // SUITS]


def _same_colour(suit: int) -> int:
    return SUITS - 1 - suit


def _suit(trump: int, card: int) -> int:
    rank, suit = divmod(card, SUITS)
    return trump if rank == JACK and suit == _same_colour(trump) else suit


def _strength(trump: int, card: int) -> int:
    """Trumps are strongest. Their jack leads them, and then the jack of the same colour."""
    rank, suit = divmod(card, SUITS)
    if _suit(trump, card) != trump:
        return rank
    if rank == JACK:
        return 2 * TRUMPS + 1 if suit == trump else 2 * TRUMPS
    return TRUMPS + rank


def _seen_suit(trump: int, suit: int) -> int:
    """Trumps come first, then the same colour, then the others. Only that tells suits apart."""
    first = [trump, _same_colour(trump)]
    return (first + [other for other in range(SUITS) if other not in first]).index(suit)


#: Each is [trump, card].
SUIT = np.array([[_suit(trump, card) for card in range(CARDS)] for trump in range(SUITS)])
STRENGTH = np.array([[_strength(trump, card) for card in range(CARDS)] for trump in range(SUITS)])
#: [trump, suit]
SEEN_SUIT = np.array([[_seen_suit(trump, suit) for suit in range(SUITS)] for trump in range(SUITS)])
