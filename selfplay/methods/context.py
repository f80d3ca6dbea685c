"""What a scheme sees of its run, and what it remembers there."""

from collections.abc import Collection, Mapping, Sequence
from inspect import get_annotations
from typing import TYPE_CHECKING, Any, Protocol

from selfplay.base.arrays import Generator
from selfplay.base.errors import SelfplayError, unknown
from selfplay.evaluation.matches import Match
from selfplay.players.player import Player
from selfplay.rules.task import Task
from selfplay.store.menagerie import Menagerie

MAIN = "main"  # the learner's name, where there is one


class SchemeContext(Protocol):
    """All that a scheme needs. The learners themselves, the budget and the files are not in it.

    `selfplay.Context` implements it, and documents each member.
    """

    # The run so far.

    task: Task
    rng: Generator
    menagerie: Menagerie
    state: dict[str, Any]

    @property
    def episodes(self) -> int: ...

    @property
    def decisions(self) -> int: ...

    @property
    def progress(self) -> float: ...

    @property
    def updated(self) -> Collection[str]: ...

    # The decisions that a scheme makes.

    def archive(self, learner: str = MAIN, /, **tags: Any) -> str: ...

    def snapshot(self, learner: str = MAIN) -> str: ...

    def reset(self, learner: str = MAIN, like: str | None = None) -> None: ...

    def finish(self, reason: str) -> None: ...

    # Measuring, which never alters the run.

    def player(self, name: str | None = None) -> Player: ...

    def match(
        self, opponent: Player, games: int, seat: int | None = None, learner: str = MAIN
    ) -> Match: ...

    def score(
        self, opponents: Sequence[str], games: int, seat: int | None = None, learner: str = MAIN
    ) -> float: ...

    def exploitability(self, mixtures: Sequence[Mapping[str, float]]) -> float | None: ...

    # Reporting.

    def log(self, name: str, value: float) -> None: ...

    def output(self, name: str, content: Any) -> None: ...

    def publish_table(self, games: int) -> None: ...


class SchemeState:
    """A typed view of `context.state`. A subclass declares what a scheme remembers:

        class Streak(SchemeState):
            wins: int

        Streak(context).wins = 0  # the same as context.state["wins"] = 0

    The view holds nothing itself, so any number of them agree with each other and with the saved
    run. Fields hold JSON values, and exist once they are set, usually by the scheme's `begin`.
    """

    def __init__(self, context: SchemeContext) -> None:
        # An object's attributes are the entries of its `__dict__`.
        object.__setattr__(self, "__dict__", context.state)

    if not TYPE_CHECKING:  # a type checker would take this method to allow any name

        def __setattr__(self, name, value):
            fields = [field for kind in type(self).__mro__ for field in get_annotations(kind)]
            if name not in fields:
                raise SelfplayError(f"{type(self).__name__}: {unknown('field', name, fields)}")
            super().__setattr__(name, value)
