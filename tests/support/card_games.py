"""Small games of dice, cards and teams, written as users would."""

import re
from pathlib import Path
from types import ModuleType

import numpy as np

import selfplay
from selfplay import CHANCE, OVER, Spec, State

DOCS = Path(__file__).parents[2] / "docs"


def from_the_manual(page, count):
    """The first `count` blocks of code on a page, as a module, without their `print` lines."""
    blocks = re.findall(r"```python\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)
    module = ModuleType(Path(page).stem)
    exec(re.sub(r"(?m)^print.*", "", "\n".join(blocks[:count])), vars(module))
    return module


TUTORIAL = from_the_manual("tutorial.md", 1)
PIGS = from_the_manual("games.md", 2)


class Kuhn(selfplay.Rules):
    """The winner takes the pot, and the loser gets nothing back."""

    hidden_information = True
    moves = ("pass", "bet")

    def __init__(self, rng, seats: int = 2):
        self.seats = seats
        self.cards = rng.permutation(seats + 1)[:seats].tolist()
        self.bets = []

    def turn(self):
        first_bet = self.bets.index("bet") if "bet" in self.bets else 0
        return None if len(self.bets) == first_bet + self.seats else len(self.bets) % self.seats

    def legal_moves(self):
        return self.moves

    def play(self, move):
        self.bets.append(move)

    def returns(self):
        stakes = [1 + ("bet" in self.bets[seat :: self.seats]) for seat in range(self.seats)]
        winner = max(range(self.seats), key=lambda seat: (stakes[seat], self.cards[seat]))
        return [sum(stakes) * (seat == winner) - stakes[seat] for seat in range(self.seats)]

    def observe(self, seat):
        bets = self.bets + [None] * (2 * self.seats - 1 - len(self.bets))
        own = [self.cards[seat] == card for card in range(self.seats + 1)]
        return [own, [[bet == move for move in self.moves] for bet in bets]]


class Highest(selfplay.Game):
    """Each seat in turn names 0, 1 or 2, and adds a die of `faces`. The best team wins `prize`."""

    seats: int = 3
    teams: tuple[tuple[int, ...], ...] = ()
    partners: bool = False  # every other seat is one, but that is not declared
    faces: int = 3
    prize: float = 1.0
    consolation: float = 0.0

    def spec(self):
        return Spec(
            (self.seats,),
            actions=3,
            max_steps=self.seats,
            seats=self.seats,
            teams=self.teams,
            chance_outcomes=self.faces,
            zero_sum=False,
            win_draw_loss=False,
            max_return=self.prize,
        )

    def start(self):
        team_of = list(range(self.seats))
        for team, seats in enumerate(self.teams):
            team_of = [team if seat in seats else own for seat, own in enumerate(team_of)]
        if self.partners:
            team_of = [seat % 2 for seat in range(self.seats)]
        return State(turn=0, round=0, team_of=team_of, totals=np.zeros(self.seats))

    def turn(self, state):
        return state.turn

    def chance(self, state, out):
        out[:] = 1

    def legal(self, state, seat, out):
        out[:] = True

    def apply(self, state, seat, action, rewards):
        state.totals[state.team_of[state.round]] += action
        if seat != CHANCE:
            state.turn = CHANCE
            return
        state.round += 1
        state.turn = state.round
        if state.round == self.seats:
            state.turn = OVER
            self.pay(state, rewards)

    def pay(self, state, rewards):
        best = max(state.totals)
        winners = 0
        for seat in range(self.seats):
            won = state.totals[state.team_of[seat]] == best
            rewards[seat] = self.prize if won else self.consolation
            winners += won
        if winners == self.seats:
            rewards[:] = self.consolation

    def observe(self, state, seat, out):
        out[seat] = 1


def highest(**settings):
    """Uncompiled, since each choice of settings would compile anew."""
    return selfplay.make_task(Highest(**settings), compiled=False)
