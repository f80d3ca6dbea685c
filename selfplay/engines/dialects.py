"""How a game speaks to engines. A `Game` declares it with a method, `dialect()`.

Both protocols are for two seats that move strictly in turn, a pass being a move.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from string import ascii_letters
from typing import ClassVar, TypeVar

from selfplay.base.arrays import Array
from selfplay.base.errors import SelfplayError
from selfplay.rules.frames import without_frames
from selfplay.rules.task import Task


@dataclass(frozen=True)
class Gtp:
    """The Go Text Protocol, with games saved as SGF. Seat 0 is Black.

    A client's `boardsize` and `komi` change the game's settings `size` and `komi`.
    """

    title: ClassVar[str] = "GTP"

    size: int
    sgf_root: str  # the properties that name the game and set it up, such as "GM[1]"
    sgf_moves: Sequence[str]  # by action
    komi: float | None = None  # None if the game has none
    renamed: Mapping[int, str] = field(default_factory=dict)  # where `action_name` is not GTP's
    pass_action: int | None = None
    silent_passes: bool = False  # engines make forced passes themselves, and are not told of them
    lead: Callable[[Array], float] | None = None  # Black's, in points, in one state

    def move_names(self, task: Task) -> list[str]:
        """By action."""
        actions = range(task.spec.actions)
        return [self.renamed.get(action) or task.action_name(0, action) for action in actions]


@dataclass(frozen=True)
class Uci:
    """The Universal Chess Interface, with games saved as PGN. `action_name` must give UCI's names.

    Seat 0 is White. A client's `position` changes the game's setting `fen`.
    """

    title: ClassVar[str] = "UCI"

    fen: str
    #: For a drawn state, a FEN in which the draw has not been claimed, so that play can go on.
    unclaimed: Callable[[Array], str]


Dialect = TypeVar("Dialect", Gtp, Uci)


def declared(task: Task) -> Gtp | Uci | None:
    game = getattr(without_frames(task, task.start(1))[0], "game", None)
    dialect = getattr(game, "dialect", None)
    return dialect() if callable(dialect) else None


def dialect_of(task: Task, kind: type[Dialect], purpose: str) -> Dialect:
    """The game's dialect, which `purpose` needs to be of this `kind`."""
    found = declared(task)
    if isinstance(found, kind):
        return found
    instead = f"speaks {found.title}" if isinstance(found, Gtp | Uci) else "speaks to no engines"
    raise SelfplayError(f"{purpose} needs a game that speaks {kind.title}; {task.name} {instead}")


def sgf_point(row: int, column: int) -> str:
    """Rows count from the top."""
    return ascii_letters[column] + ascii_letters[row]
