"""Our player as an engine that speaks the Universal Chess Interface."""

import math
import re
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from itertools import pairwise, takewhile

from selfplay.base.errors import SelfplayError
from selfplay.engines.clock import seconds_for_move
from selfplay.engines.dialects import Uci, dialect_of
from selfplay.engines.served import Choice, Served
from selfplay.rules.frames import without_frames
from selfplay.rules.task import Position

NO_MOVE = "0000"
MOST_SCORE = 0.999  # of the largest return; a certain result would be infinitely many pawns


@dataclass(frozen=True)
class _Search:
    done: Future[None]
    stop: threading.Event
    is_endless: bool


class UciServer:
    """The search has a thread of its own, so that `stop` and `isready` are heard meanwhile."""

    def __init__(self, served: Served, say: Callable[[str], None]) -> None:
        self._served = served
        self._say = say
        self._dialect = dialect_of(served.task, Uci, "this server")
        self._fen = self._dialect.fen  # that the served task starts from
        self._position: Position | None = served.task.replay()  # None after one was refused
        self._names: list[str] = []  # of the moves to that position
        self._thread = ThreadPoolExecutor(1)
        self._search: _Search | None = None

    def serve(self, lines: Iterable[str]) -> None:
        try:
            for line in lines:
                if line.split()[:1] == ["quit"]:
                    return
                try:
                    self._obey(line.split())
                except SelfplayError as error:
                    self._complain(error)
            self._finish_search()
        finally:
            if self._search:
                self._search.stop.set()
            self._thread.shutdown()

    def _obey(self, words: list[str]) -> None:
        """As the protocol asks, anything unknown is passed over."""
        match words:
            case ["uci", *_]:
                self._say(f"id name selfplay {version('selfplay-menagerie')}")
                self._say("id author the selfplay project")
                self._say("uciok")
            case ["isready", *_]:
                if self._search is None:
                    self._served.warm_up()
                self._say("readyok")
            case ["ucinewgame", *_]:
                self._finish_search()
                self._served.new_game()
            case ["position", *arguments]:
                self._finish_search()
                self._set_position(arguments)
            case ["go", *arguments]:
                self._finish_search()
                self._go(arguments)
            case ["stop" | "ponderhit", *_] if self._search:
                self._search.stop.set()

    def _finish_search(self) -> None:
        if self._search:
            if self._search.is_endless:
                self._search.stop.set()
            self._search.done.result()
            self._search = None

    def _set_position(self, arguments: list[str]) -> None:
        start = list(takewhile(lambda word: word != "moves", arguments))
        names = arguments[len(start) + 1 :]
        position = self._position
        self._position = None
        if start[:1] not in (["startpos"], ["fen"]):
            raise SelfplayError("a position begins with startpos or fen")
        fen = self._dialect.fen if start[0] == "startpos" else " ".join(start[1:])
        played = len(self._names)
        if position is None or fen != self._fen or names[:played] != self._names:
            position = self._start_from(fen)
            played = 0
        for name in names[played:]:
            position = self._playable(position.play(name))
        self._position = position
        self._names = names

    def _start_from(self, fen: str) -> Position:
        if fen != self._fen:
            self._served.change(fen=fen)
            self._fen = fen
        return self._served.task.replay()

    def _playable(self, position: Position) -> Position:
        """Our rules end a game where a draw could be claimed, but a client may play on."""
        if position.done:
            state = without_frames(position.task, position.state)[1][0]
            with suppress(SelfplayError):  # the game is over by any rules
                return self._start_from(self._dialect.unclaimed(state))
        return position

    def _go(self, arguments: list[str]) -> None:
        limits = {
            name: int(value)
            for name, value in pairwise(arguments)
            if re.fullmatch(r"-?[0-9]{1,15}", value)
        }
        is_endless = "infinite" in arguments or "ponder" in arguments
        stop = threading.Event()
        done = self._thread.submit(self._answer, limits, is_endless, stop)
        self._search = _Search(done, stop, is_endless)

    def _answer(self, limits: dict[str, int], is_endless: bool, stop: threading.Event) -> None:
        """A client waits for `bestmove`, so that comes whatever goes wrong."""
        best = NO_MOVE
        try:
            best = self._best_move(limits, is_endless, stop)
        except SelfplayError as error:
            self._complain(error)
        finally:
            if is_endless:
                stop.wait()
            self._say(f"bestmove {best}")

    def _best_move(self, limits: dict[str, int], is_endless: bool, stop: threading.Event) -> str:
        position = self._position
        if position is None:
            raise SelfplayError("there is no position to move in")
        seat = position.mover()
        began = time.monotonic()
        seconds = None if is_endless else self._seconds(limits, seat)
        choice = self._served.choose(position, seconds, stop.is_set, limits.get("nodes"))
        self._report(position, choice, time.monotonic() - began)
        return NO_MOVE if choice.action is None else position.task.action_name(seat, choice.action)

    def _seconds(self, limits: dict[str, int], seat: int) -> float | None:
        colour = "wb"[seat]
        allowed = []
        if "movetime" in limits:
            allowed.append(seconds_for_move(limits["movetime"] / 1000, moves=1))
        if f"{colour}time" in limits:
            remaining = limits[f"{colour}time"] / 1000
            increment = limits.get(f"{colour}inc", 0) / 1000
            allowed.append(seconds_for_move(remaining, increment, limits.get("movestogo")))
        return min(allowed, default=None if "nodes" in limits else self._served.usual_seconds)

    def _report(self, position: Position, choice: Choice, seconds: float) -> None:
        thought = choice.thought
        if thought is None:
            return
        task = position.task
        line = next(line for line in thought.lines if line.action == choice.action)
        seat = position.mover()
        names = [task.action_name((seat + ply) % 2, move) for ply, move in enumerate(line.moves)]
        score = _centipawns(thought.value / task.spec.max_return)
        self._say(
            f"info depth {len(names)} nodes {thought.simulations} time {1000 * seconds:.0f} "
            f"score cp {score} pv {' '.join(names)}"
        )

    def _complain(self, error: SelfplayError) -> None:
        self._say(f"info string {' '.join(str(error).split())}")


def _centipawns(value: float) -> int:
    """On Elo's scale, at 100 points a pawn: an expected score of 64% is a pawn ahead."""
    value = max(-MOST_SCORE, min(MOST_SCORE, value))
    return round(400 * math.log10((1 + value) / (1 - value)))
