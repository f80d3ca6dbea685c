"""One running engine, whatever its protocol, and the messages for the ways in which it fails."""

import shlex
import threading
from abc import ABC, abstractmethod
from collections.abc import Sequence

from selfplay.base.errors import SelfplayError
from selfplay.engines.command import Command
from selfplay.engines.process_group import ProcessGroup
from selfplay.rules.task import Task

RESIGN = "resign"
MOVES_SHOWN = 400


class EngineFailure(SelfplayError):
    """An engine hung, crashed, refused a command or moved illegally."""


class Fault(Exception):
    """What the engine did wrong, in words that follow its name."""


class Ended(Fault):
    def __init__(self, status: int | None) -> None:
        if status is None:
            super().__init__("closed its input or output")
        elif status < 0:
            super().__init__(f"was ended by signal {-status}")
        else:
            super().__init__(f"ended with exit status {status}")


class Connection(ABC):
    """It serves any number of games, one move at a time. The engine starts at the first."""

    def __init__(self, name: str, command: Command, task: Task, seed: int) -> None:
        self.name = name
        self.command = command
        self.task = task
        self.words = command.seeded(seed)
        self.group = ProcessGroup()
        self._started = False
        self._timed_out = False

    @staticmethod
    @abstractmethod
    def check(name: str, command: Command, task: Task) -> None:
        """Refuse a game or a setting that this protocol cannot serve."""

    @abstractmethod
    def _start(self) -> None:
        """Run `words` as a member of `group`, and set the game up."""

    @abstractmethod
    def _ask(self, game: int, moves: Sequence[int], seat: int) -> str:
        """The name of the engine's move after `moves`, or RESIGN."""

    @abstractmethod
    def _move_name(self, seat: int, action: int) -> str:
        """In the protocol's words."""

    @abstractmethod
    def _history(self, moves: Sequence[int]) -> list[str]:
        """The names of a game's moves."""

    def kill(self) -> None:
        self.group.kill()

    def close(self) -> None:
        self.kill()
        self.group.close()

    def choose(self, game: int, moves: Sequence[int], seat: int, legal: list[int]) -> int | None:
        """The engine's action after `moves`, or None if it resigns."""
        settings = self.command.settings
        patience = settings.timeout + (settings.seconds or 0)
        # Killing the engine ends whatever read or write is waiting for it.
        watchdog = threading.Timer(patience, self._time_out)
        watchdog.start()
        try:
            if not self._started:
                self._start()
                self._started = True
            return self._action(self._ask(game, moves, seat), seat, legal)
        except OSError as error:
            raise self._failure(f"cannot be run: {error}", moves) from None
        except Fault as fault:
            if self._timed_out:
                remedy = "if it needs longer, put timeout=SECONDS before its command"
                raise self._failure(f"gave no answer in {patience:g} s; {remedy}", moves) from None
            raise self._failure(str(fault), moves) from None
        finally:
            watchdog.cancel()

    def _time_out(self) -> None:
        self._timed_out = True
        self.kill()

    def _action(self, answer: str, seat: int, legal: list[int]) -> int | None:
        if answer.lower() == RESIGN:
            return None
        for action in legal:
            if self._move_name(seat, action).lower() == answer.lower():
                return action
        raise Fault(
            f"chose the illegal move {answer!r:.60}; check that it plays by the rules of "
            f"{self.task.name}"
        )

    def _failure(self, what: str, moves: Sequence[int]) -> EngineFailure:
        lines = [f"the engine {self.name} {what}"]
        if self._started and moves:
            lines.append(f"The moves so far: {' '.join(self._history(moves)[-MOVES_SHOWN:])}")
        if not self._started and self.command.misplaced:
            lines.append(f"Settings go before the program: {shlex.join(self.command.misplaced)}")
        last_words = self.group.last_words()
        if last_words:
            lines.append(f"Its last words: {last_words!r}")
        return EngineFailure("\n".join(lines))
