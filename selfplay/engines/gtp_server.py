"""Our player as an engine that speaks version 2 of the Go Text Protocol."""

import inspect
import math
import re
import time
from collections.abc import Callable, Iterable
from importlib.metadata import version

from selfplay.base.errors import SelfplayError
from selfplay.engines.clock import ByoYomi
from selfplay.engines.dialects import Gtp, dialect_of
from selfplay.engines.records import score_text
from selfplay.engines.served import Served
from selfplay.rules.task import Position

SEATS = {"b": 0, "black": 0, "w": 1, "white": 1}
CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
SYNTAX_ERROR = "syntax error"  # clients know a failure by the protocol's own words
ILLEGAL_MOVE = "illegal move"


class GtpServer:
    """Each method named `do_COMMAND` takes that command's arguments, and gives its answer."""

    def __init__(self, served: Served, say: Callable[[str], None]) -> None:
        self._served = served
        self._say = say
        self._commands: dict[str, Callable[..., str | None]] = {
            name.removeprefix("do_"): getattr(self, name)
            for name in dir(type(self))
            if name.startswith("do_")
        }
        self._time_settings: tuple[float, float, int] | None = None
        self._clocks: dict[int, ByoYomi] = {}  # by seat
        self._has_quit = False
        self.do_clear_board()

    def serve(self, lines: Iterable[str]) -> None:
        self._served.warm_up()
        for line in lines:
            words = CONTROL_CHARACTERS.sub("", line).partition("#")[0].split()
            if words:
                self._say(self._respond(words))
            if self._has_quit:
                return

    def _respond(self, words: list[str]) -> str:
        number = words.pop(0) if words[0].isdecimal() else ""
        command = self._commands.get(words[0]) if words else None
        if command is None:
            return f"?{number} unknown command\n"
        try:
            inspect.signature(command).bind(*words[1:])
        except TypeError:
            return f"?{number} {SYNTAX_ERROR}\n"
        try:
            return f"={number} {_without_empty_lines(command(*words[1:]) or '')}\n"
        except SelfplayError as error:
            return f"?{number} {_without_empty_lines(str(error))}\n"

    def do_protocol_version(self) -> str:
        return "2"

    def do_name(self) -> str:
        return "selfplay"

    def do_version(self) -> str:
        return version("selfplay-menagerie")

    def do_known_command(self, name: str) -> str:
        return "true" if name in self._commands else "false"

    def do_list_commands(self) -> str:
        return "\n".join(self._commands)

    def do_quit(self) -> None:
        self._has_quit = True

    def do_boardsize(self, width: str, height: str | None = None) -> None:
        """Clients for Hex give both."""
        size = _whole(width)
        try:
            if height is not None and _whole(height) != size:
                raise SelfplayError("the board is square")
            if size != self._dialect.size:
                self._served.change(size=size)
        except SelfplayError:
            raise SelfplayError("unacceptable size") from None
        self.do_clear_board()

    def do_clear_board(self) -> None:
        self._served.new_game()
        self._dialect = dialect_of(self._served.task, Gtp, "this server")
        self._names = self._dialect.move_names(self._served.task)
        self._positions = [self._served.task.replay()]  # after each move, for `undo`
        self._wind_clocks()

    def do_komi(self, points: str) -> None:
        """The stones stay where they are."""
        komi = _real(points)
        if self._dialect.komi in (None, komi):
            return
        self._served.change(komi=komi)
        self._dialect = dialect_of(self._served.task, Gtp, "this server")
        positions = [self._served.task.replay()]
        for old in self._positions[1:]:
            positions.append(_following(positions[-1], old))
        self._positions = positions

    def do_play(self, colour: str, vertex: str) -> None:
        seat = _seat(colour)
        names = [name.lower() for name in self._names]
        if vertex.lower() == "resign":
            return
        if vertex.lower() not in names:
            raise SelfplayError(ILLEGAL_MOVE)
        action = names.index(vertex.lower())
        if action == self._dialect.pass_action and self._positions[-1].done:
            self._positions.append(self._positions[-1])
            return
        position = self._with_turn(seat)
        if action not in position.legal_for(seat):
            raise SelfplayError(ILLEGAL_MOVE)
        self._positions.append(position.play(action))

    def do_genmove(self, colour: str) -> str:
        began = time.monotonic()
        vertex = self.do_reg_genmove(colour)
        self.do_play(colour, vertex)
        if _seat(colour) in self._clocks:
            self._clocks[_seat(colour)].spend(time.monotonic() - began)
        return vertex

    def do_reg_genmove(self, colour: str) -> str:
        seat = _seat(colour)
        if self._positions[-1].done:
            pass_action = self._dialect.pass_action
            return "resign" if pass_action is None else self._names[pass_action]
        clock = self._clocks.get(seat)
        seconds = clock.seconds_for_move() if clock else self._served.usual_seconds
        action = self._served.choose(self._with_turn(seat), seconds).action
        return "resign" if action is None else self._names[action]

    def do_undo(self) -> None:
        if len(self._positions) == 1:
            raise SelfplayError("cannot undo")
        self._positions.pop()

    def do_time_settings(self, main_time: str, period: str, moves: str) -> None:
        self._time_settings = (_real(main_time), _real(period), _whole(moves))
        if _real(period) > 0 and _whole(moves) == 0:  # the protocol's way to say "no limit"
            self._time_settings = None
        self._wind_clocks()

    def do_time_left(self, colour: str, seconds: str, moves: str) -> None:
        remaining = _real(seconds)
        moves_left = _whole(moves)
        clock = self._clocks.setdefault(_seat(colour), ByoYomi(remaining))
        clock.remaining = remaining
        clock.moves_left = moves_left

    def do_final_score(self) -> str:
        position = self._positions[-1]
        if self._dialect.lead is None and not position.done:
            raise SelfplayError("cannot score")
        return score_text(self._dialect, position)

    def do_showboard(self) -> str:
        position = self._positions[-1]
        return f"\n{position.task.text(position.state, None) or position}"

    def _wind_clocks(self) -> None:
        settings = self._time_settings
        self._clocks = {seat: ByoYomi(*settings) for seat in (0, 1)} if settings else {}

    def _with_turn(self, seat: int) -> Position:
        """The board with `seat` to move. GTP lets a colour move twice, or go on after the end.

        Passes change no stone, so they are taken back or put in until it is that seat's turn.
        """
        position = self._positions[-1]
        pass_action = self._dialect.pass_action
        while position.player != seat and position.previous and position.moves[-1] == pass_action:
            position = position.previous
        if position.player == seat:
            return position
        if pass_action in position.legal_for(1 - seat):
            return position.play(pass_action)
        raise SelfplayError(ILLEGAL_MOVE)


def _following(known: Position, other: Position) -> Position:
    """`other`'s moves in `known`'s task, going on from `known` as far as they agree."""
    while known.previous and known.moves != other.moves[: len(known.moves)]:
        known = known.previous
    for move in other.moves[len(known.moves) :]:
        known = known.play(move)
    return known


def _without_empty_lines(text: str) -> str:
    """An empty line would end the answer."""
    return re.sub(r"\n\s*\n", "\n", text.rstrip())


def _seat(colour: str) -> int:
    if colour.lower() not in SEATS:
        raise SelfplayError(SYNTAX_ERROR)
    return SEATS[colour.lower()]


def _whole(word: str) -> int:
    if not (word.isdecimal() and len(word) <= 10):
        raise SelfplayError(SYNTAX_ERROR)
    return int(word)


def _real(word: str) -> float:
    try:
        number = float(word)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise SelfplayError(SYNTAX_ERROR)
    return number
