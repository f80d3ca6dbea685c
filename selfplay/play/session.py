"""A person in one seat and an agent in the others, for as many games as the person likes."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from selfplay.base.arrays import Array, Generator, sample
from selfplay.base.errors import SelfplayError, unknown
from selfplay.play.analysis import Analysis, Analyst
from selfplay.play.opponents import Opponents
from selfplay.players.player import Player
from selfplay.rules.task import CHANCE, EVERYONE, SEEDS, Position, Task

MOST_SIMULATIONS = 20_000  # a few seconds a move


@dataclass(frozen=True)
class Turn:
    before: Position
    actions: dict[int, Any]  # by seat, the person's first
    analyses: dict[int, Analysis]  # of the agent's seats


class Session:
    """Whatever is refused leaves the game as it was."""

    def __init__(self, task: Task, opponents: Opponents, rng: Generator) -> None:
        self.task = task
        self.opponents = opponents
        self.side = -1  # the person's seat, which `choose` sets
        self.insight = False  # whether to show probabilities and values
        self._rng = rng
        player = opponents[0]
        player.check(task)
        self.choose(0, player.describe().get("simulations", 0) if _can_search(player, task) else 0)

    def choose(self, opponent: int, simulations: int) -> None:
        """The game goes on, unless this opponent cannot fill its seats."""
        if not 0 <= simulations <= MOST_SIMULATIONS:
            raise SelfplayError(
                f"the search budget must be from 0 to {MOST_SIMULATIONS:,}, got {simulations:,}"
            )
        player = self.opponents[opponent].using(simulations)
        player.check(self.task)
        seats = set(range(self.task.spec.seats))
        fills = seats if player.seats is None else set(player.seats)
        sides = [side for side in sorted(seats) if seats - {side} <= fills]
        if not sides:
            raise SelfplayError(
                f"{player.name} fills only seat(s) {sorted(fills)} of {self.task.name}, "
                "which leaves more than one to you"
            )
        self.opponent = opponent
        self.simulations = simulations
        self.player = player
        self.open_sides = sides
        self.can_search = _can_search(player, self.task)
        self._analysts: dict[int, Analyst] = {}
        if self.side not in sides:
            self.begin(sides[0])

    def begin(self, side: int | str) -> None:
        """A new game, with the person in a seat given by its number or its name."""
        names = [name.lower() for name in self.task.sides]
        seats = {key: seat for seat, name in enumerate(names) for key in (name, str(seat))}
        seat = seats.get(str(side).lower())
        if seat is None:
            raise SelfplayError(unknown("side", side, seats))
        if seat not in self.open_sides:
            raise SelfplayError(f"{self.player.name} has to play seat {seat} itself")
        self.position = self._settled(self.task.replay())
        self.side = seat
        self._seed = int(self._rng.integers(SEEDS))
        self._analysts = {}
        self.turns: list[Turn] = []
        self.resigned: int | None = None  # the seat that gave the game up

    @property
    def over(self) -> bool:
        return self.position.done or self.resigned is not None

    @property
    def yours(self) -> bool:
        return not self.over and self.position.player in (self.side, EVERYONE)

    @property
    def can_undo(self) -> bool:
        """The end of a game reveals what was hidden, so it is final."""
        final = self.over and self.task.spec.hidden_information
        return not final and any(self.side in turn.actions for turn in self.turns)

    def play(self, action: Any) -> None:
        if not self.yours:
            raise SelfplayError("the game is over" if self.over else "it is not your turn")
        # The position would refuse it too, but by listing the moves so far, hidden ones included.
        if not self._allows(action):
            raise SelfplayError(f"{action!r:.40} is not a legal move")
        self._move({self.side: action})

    def reply(self) -> None:
        """Let the agent move until it is the person's turn."""
        while not (self.over or self.yours):
            self._move({})

    @property
    def can_advise(self) -> bool:
        return self.yours and (self.player.seats is None or self.side in self.player.seats)

    def advice(self) -> Analysis:
        """What the agent would do in the person's place, knowing only what the person knows."""
        if not self.can_advise:
            raise SelfplayError("the agent cannot move for you here")
        return self._analyse(self.side)

    def delegate(self) -> None:
        """Let the agent move for the person."""
        advice = self.advice()
        if advice.resigns:
            self.resigned = self.side
        else:
            self.play(advice.action)

    def undo(self) -> None:
        """Go back to before the person's last move."""
        if not self.can_undo:
            raise SelfplayError("there is no move to take back")
        turn = self.turns.pop()
        while self.side not in turn.actions:
            turn = self.turns.pop()
        self.position = turn.before
        self.resigned = None
        self._analysts = {}

    def legal(self) -> Array:
        """The person's mask."""
        return np.asarray(self.task.observe(self.position.state, np.array([self.side]))[1][0])

    def _allows(self, action: Any) -> bool:
        controls = self.task.spec.controls
        if controls is None:
            return isinstance(action, int) and action in self.position.legal_for(self.side)
        whole = isinstance(action, list) and len(action) == controls.width
        return whole and bool(controls.allows(np.array([action], float), self.legal()[None])[0])

    def _analyse(self, seat: int) -> Analysis:
        if seat not in self._analysts:
            self._analysts[seat] = Analyst(self.player, seat, self._seed)
        return self._analysts[seat].analyse([*(turn.before for turn in self.turns), self.position])

    def _move(self, own: dict[int, Any]) -> None:
        before = self.position
        together = before.player == EVERYONE
        movers = range(self.task.spec.seats) if together else [before.player]
        analyses = {seat: self._analyse(seat) for seat in movers if seat not in own}
        for seat, analysis in analyses.items():
            if analysis.resigns:
                self.resigned = seat
                return
        actions = own | {seat: analysis.action for seat, analysis in analyses.items()}
        move = tuple(actions[seat] for seat in movers) if together else actions[before.player]
        self.position = self._settled(before.play(move))
        self.turns.append(Turn(before, actions, analyses))

    def _settled(self, position: Position) -> Position:
        while position.player == CHANCE:
            if self.task.spec.seeded:
                outcome = self._rng.integers(SEEDS)
            else:
                outcome = sample(self.task.chance(position.state), self._rng)[0]
            position = position.play(int(outcome))
        return position


Sitting = Session  # its name in the first release


def _can_search(player: Player, task: Task) -> bool:
    """Whether a search budget makes any difference to the player, and the game allows one."""
    with suppress(SelfplayError):
        searching = player.using(1)
        searching.check(task)
        return searching.searches and not player.using(0).searches
    return False
