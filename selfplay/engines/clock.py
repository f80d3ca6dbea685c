"""How much of its clock a served player spends on one move."""

from dataclasses import dataclass

MOVES_AHEAD = 30  # that the remaining time is shared among, where the clock does not say
OVERHEAD = 0.02  # seconds a move for the messages, and for the search to wind up
LARGEST_SHARE = 0.9  # of the remaining time
LEAST_SECONDS = 0.001


def seconds_for_move(remaining: float, increment: float = 0.0, moves: int | None = None) -> float:
    """`remaining` has to last for `moves`, and `increment` is added after each."""
    share = remaining / (moves or MOVES_AHEAD) + increment
    return max(LEAST_SECONDS, min(share, LARGEST_SHARE * remaining) - OVERHEAD)


@dataclass
class ByoYomi:
    """One side's clock in GTP: main time, then `period` seconds for every `period_moves`."""

    remaining: float
    period: float = 0.0
    period_moves: int = 0
    moves_left: int = 0  # in this period; 0 in main time

    def seconds_for_move(self) -> float:
        if self.moves_left or not self.period_moves:
            return seconds_for_move(self.remaining, moves=self.moves_left)
        # A move may run over from main time into the first period.
        overtime = self.period / self.period_moves
        return seconds_for_move(self.remaining + overtime, increment=LARGEST_SHARE * overtime)

    def spend(self, seconds: float) -> None:
        """Count one move, since a client need not say what is left."""
        self.remaining -= seconds
        if self.period_moves and not self.moves_left and self.remaining <= 0:
            self.remaining += self.period
            self.moves_left = self.period_moves
        if self.moves_left == 1:
            self.remaining = self.period
            self.moves_left = self.period_moves
        elif self.moves_left:
            self.moves_left -= 1
