"""Our side of the Universal Chess Interface, when another program is the engine."""

import re
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from typing import Any

from selfplay.base.errors import required
from selfplay.engines.command import Command
from selfplay.engines.connection import Connection, Ended, Fault
from selfplay.engines.dialects import Uci, dialect_of
from selfplay.rules.task import Task

SECONDS = 0.1  # for each move, unless there is another limit


def board_after(task: Task, dialect: Uci, moves: Sequence[int]) -> Any:
    """A board of python-chess, which holds the moves too."""
    chess = required("chess", "chess")
    board = chess.Board(dialect.fen)
    for action in moves:
        seat = 0 if board.turn == chess.WHITE else 1
        board.push(chess.Move.from_uci(task.action_name(seat, action)))
    return board


class UciConnection(Connection):
    """python-chess speaks the protocol, in which every request holds the whole game."""

    def __init__(self, name: str, command: Command, task: Task, seed: int) -> None:
        self._dialect = dialect_of(task, Uci, name)
        self._library = required("chess.engine", "chess")
        self._engine: Any = None
        settings = command.settings
        seconds = settings.seconds
        if not (settings.seconds or settings.nodes or settings.depth):
            seconds = SECONDS
        self._limit = self._library.Limit(time=seconds, nodes=settings.nodes, depth=settings.depth)
        super().__init__(name, command, task, seed)

    @staticmethod
    def check(name: str, command: Command, task: Task) -> None:
        dialect_of(task, Uci, name)
        required("chess.engine", "chess")

    def close(self) -> None:
        super().close()
        if self._engine:
            with suppress(TimeoutError):
                self._engine.returncode.result(2)  # until the library has collected the process
            self._engine.close()

    def _start(self) -> None:
        with self._faults():
            self._engine = self._library.SimpleEngine.popen_uci(
                self.words, timeout=None, **self.group.popen_arguments
            )
            self._engine.configure(self._options())

    def _options(self) -> dict[str, str]:
        options = {}
        for name, value in self.command.options.items():
            is_switch = value.lower() in ("true", "false")  # the library takes "False" for true
            options[name.lower()] = value.lower() if is_switch else value
        if "uci_elo" in options and "uci_limitstrength" in self._engine.options:
            options.setdefault("uci_limitstrength", "true")  # without it, an Elo is ignored
        return options

    def _ask(self, game: int, moves: Sequence[int], seat: int) -> str:
        board = board_after(self.task, self._dialect, moves)
        with self._faults():
            move = self._engine.play(board, self._limit, game=game).move
        if not move:
            raise Fault("gave no move, though it has some")
        return str(move.uci())

    def _move_name(self, seat: int, action: int) -> str:
        return self.task.action_name(seat, action)

    def _history(self, moves: Sequence[int]) -> list[str]:
        return [move.uci() for move in board_after(self.task, self._dialect, moves).move_stack]

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except (self._library.EngineTerminatedError, CancelledError) as error:
            status = re.search(r"exit code: (-?\d+)", str(error))
            raise Ended(int(status[1]) if status else None) from None
        except self._library.EngineError as error:
            raise Fault(f"failed: {error!s:.1000}") from None
