"""Boards and cards as plain values, from which come a game's text, its picture and its page."""

from abc import abstractmethod
from dataclasses import dataclass, field
from itertools import product
from string import ascii_lowercase
from typing import ClassVar, Literal

from selfplay.base.arrays import Array
from selfplay.rules.game import Game

EMPTY = -1
FACE_DOWN = "?"


@dataclass(frozen=True)
class Board:
    """An action is a column of a rack, and otherwise a cell, row by row."""

    kind: Literal["marks", "rack", "discs"]
    cells: list[list[int]]  # the top row first; a seat, or EMPTY
    winning: list[tuple[int, int]] = field(default_factory=list)  # (row, column)

    def text(self, sides: tuple[str, ...]) -> str:
        lines = ["  " + " ".join(ascii_lowercase[: len(self.cells[0])])]
        for number, row in enumerate(self.cells, 1):
            label = " " if self.kind == "rack" else str(number)
            lines.append(" ".join([label, *("XO."[cell] for cell in row)]))
        if self.kind != "marks":
            lines.append(f"X is {sides[0]}, O is {sides[1]}")
        return "\n".join(lines)


@dataclass(frozen=True)
class Cards:
    """A hand of poker as one seat knows it. Its bets are public, and its deals are not."""

    hands: list[str]  # a card for each seat, such as "K♠", or FACE_DOWN
    public: list[str]
    stakes: list[int]
    options: list[str]  # what each action amounts to at this point, such as "check" or "call"
    kind: Literal["cards"] = "cards"

    def text(self, sides: tuple[str, ...]) -> str:
        seats = zip(sides, self.hands, self.stakes, strict=True)
        lines = [f"{side} holds {card} and has staked {stake}" for side, card, stake in seats]
        return "\n".join(lines + [f"On the table: {card}" for card in self.public])


class SceneGame(Game):
    """A game that is shown as a `Board` or as `Cards`."""

    sides: ClassVar[tuple[str, ...]] = ("First", "Second")

    @abstractmethod
    def scene(self, state: Array, seat: int | None) -> Board | Cards:
        """What `seat` knows or, with None, everything."""

    def text(self, state: Array, seat: int | None) -> str:
        return self.scene(state, seat).text(self.sides)

    def picture(self, state: Array, seat: int | None) -> Array:
        from selfplay.pictures import drawing  # here, so that training never loads Pillow

        scene = self.scene(state, seat)
        return drawing.board(scene) if isinstance(scene, Board) else drawing.cards(scene)


Staged = SceneGame  # its name in the first release, which copies of the built-in games import


def cell_name(cell: int, columns: int) -> str:
    """a1 is at the top left."""
    return f"{ascii_lowercase[cell % columns]}{cell // columns + 1}"


def in_a_line(cells: list[list[int]], length: int) -> list[tuple[int, int]]:
    """The cells that lie in a line of `length` of one seat's pieces."""
    owners = {(r, c): cell for r, row in enumerate(cells) for c, cell in enumerate(row)}
    found: set[tuple[int, int]] = set()
    for (row, column), (down, right) in product(owners, [(0, 1), (1, 0), (1, 1), (1, -1)]):
        line = [(row + step * down, column + step * right) for step in range(length)]
        if {owners.get(cell) for cell in line} in ({0}, {1}):
            found.update(line)
    return sorted(found)
