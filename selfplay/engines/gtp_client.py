"""Our side of the Go Text Protocol, when another program is the engine."""

import os
import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress

from selfplay.base.errors import SelfplayError, unknown
from selfplay.engines.command import Command
from selfplay.engines.connection import Connection, Ended, Fault
from selfplay.engines.dialects import Gtp, dialect_of
from selfplay.rules.task import Task

COLOURS = ("black", "white")
SETTINGS = ("name", "processes", "seconds", "timeout")
LONGEST_LINE = 2**16  # bytes
MOST_UNANSWERED = 200  # commands; their answers must fit in a pipe while we are still writing


class GtpConnection(Connection):
    """The engine has one board. To move in another game, it is told that game from the start."""

    def __init__(self, name: str, command: Command, task: Task, seed: int) -> None:
        self._dialect = dialect_of(task, Gtp, name)
        self._names = self._dialect.move_names(task)
        self._process: subprocess.Popen[bytes] | None = None
        self._board: list[str] | None = None  # the `play` commands that give the engine's board
        super().__init__(name, command, task, seed)

    @staticmethod
    def check(name: str, command: Command, task: Task) -> None:
        dialect_of(task, Gtp, name)
        for setting in (*command.options, *command.settings.model_fields_set):
            if setting not in SETTINGS:
                raise SelfplayError(unknown("setting of a GTP engine", setting, SETTINGS))
        seconds = command.settings.seconds
        if seconds and not seconds.is_integer():
            raise SelfplayError(f"GTP's clocks count whole seconds, so {seconds:g} will not do")

    def kill(self) -> None:
        super().kill()
        if self._process and self._process.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)  # some wrappers lead a new group

    def close(self) -> None:
        super().close()
        if self._process and self._process.stdin and self._process.stdout:
            self._process.kill()
            self._process.wait()
            with suppress(BrokenPipeError):
                self._process.stdin.close()
            self._process.stdout.close()

    def _start(self) -> None:
        self._process = subprocess.Popen(
            self.words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **self.group.popen_arguments
        )
        self._send([f"boardsize {self._dialect.size}"])
        if self._dialect.komi is not None:
            self._send([f"komi {self._dialect.komi:g}"])
        if self.command.settings.seconds:
            self._send([f"time_settings 0 {self.command.settings.seconds:.0f} 1"])

    def _ask(self, game: int, moves: Sequence[int], seat: int) -> str:
        wanted = [
            f"play {COLOURS[ply % 2]} {self._names[action]}"
            for ply, action in enumerate(moves)
            if not (self._dialect.silent_passes and action == self._dialect.pass_action)
        ]
        if self._board is not None and wanted[: len(self._board)] == self._board:
            missing = wanted[len(self._board) :]
        else:
            missing = ["clear_board", *wanted]
        for start in range(0, len(missing), MOST_UNANSWERED):
            self._send(missing[start : start + MOST_UNANSWERED])
        answer = self._send([f"genmove {COLOURS[seat]}"])
        self._board = None  # unless the answer is a move
        for name in self._names:
            if name.lower() == answer.lower():
                self._board = [*wanted, f"play {COLOURS[seat]} {name}"]
        return answer

    def _move_name(self, seat: int, action: int) -> str:
        return self._names[action]

    def _history(self, moves: Sequence[int]) -> list[str]:
        return [self._names[action] for action in moves]

    def _send(self, commands: list[str]) -> str:
        """Gives the answer to the last. All are sent at once, which saves waiting for each."""
        assert self._process and self._process.stdin
        try:
            self._process.stdin.write("".join(f"{command}\n" for command in commands).encode())
            self._process.stdin.flush()
        except BrokenPipeError:
            raise self._ended() from None
        answers = [self._answer(command) for command in commands]
        return answers[-1]

    def _answer(self, command: str) -> str:
        """The first line of an answer, which begins with = or ? and ends at an empty line."""
        first = self._line()
        while not first.startswith(("=", "?")):  # some engines print a banner, or their thoughts
            first = self._line()
        while self._line():
            pass
        text = first[1:].strip()
        if first.startswith("?"):
            raise Fault(f"refused '{command}', saying {text!r:.200}")
        return text

    def _line(self) -> str:
        assert self._process and self._process.stdout
        line = self._process.stdout.readline(LONGEST_LINE)
        if not line:
            raise self._ended()
        return line.decode(errors="replace").strip()

    def _ended(self) -> Ended:
        assert self._process
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(2)
        return Ended(self._process.returncode)
