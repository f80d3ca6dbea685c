"""`gtp:COMMAND` and `uci:COMMAND`: an outside engine as a player."""

import os
import threading
import weakref
from collections.abc import Callable
from concurrent.futures import Future, as_completed
from functools import partial

import numpy as np
import torch

from selfplay.base.arrays import Array, Generator
from selfplay.base.errors import SelfplayError
from selfplay.engines.command import Command
from selfplay.engines.connection import Connection
from selfplay.engines.gtp_client import GtpConnection
from selfplay.engines.uci_client import UciConnection
from selfplay.players.player import Decide, Decision, Player, View
from selfplay.rules.task import Task

PROTOCOLS: dict[str, type[Connection]] = {"gtp": GtpConnection, "uci": UciConnection}


def is_engine(source: object) -> bool:
    """A `Path` never is, nor a file that exists, so that no file's name can start a program."""
    if not isinstance(source, str) or os.path.lexists(source):
        return False
    protocol, colon, _ = source.partition(":")
    return bool(colon) and protocol.lower() in PROTOCOLS


class EnginePlayer(Player):
    """It holds a command and no process, so it can be sent to workers. It is never stored."""

    deterministic = True  # many engines repeat themselves, and none says whether it does
    exact_policy = False

    def __init__(self, source: str) -> None:
        protocol, _, text = source.partition(":")
        self.protocol = PROTOCOLS[protocol.lower()]
        self.command = Command.parse(text)
        self.name = self.command.settings.name or str(source)

    def check(self, task: Task) -> None:
        self.protocol.check(self.name, self.command, task)

    def begin(self, seats: Array, rng: Generator) -> Decide:
        return _Processes(self, rng)


class _Processes:
    """The engines behind one `begin`. They start when needed, and end when this is dropped.

    A game stays with one process, which need not be told it again if it has no other.
    """

    def __init__(self, player: EnginePlayer, rng: Generator) -> None:
        self._player = player
        self._rng = rng
        # torch's count is this thread's share of the cores: one, in a worker.
        self._most = player.command.settings.processes or torch.get_num_threads()
        self._lanes: dict[int, int] = {}  # by slot, the number of its process
        self._connections: dict[int, Connection] = {}  # by that number
        weakref.finalize(self, _close, self._connections)

    def __call__(self, view: View) -> Decision:
        actions = view.legal.argmax(1)  # which stand where there is no choice
        resigns = np.zeros(len(actions), np.bool_)
        try:
            for done in as_completed([_in_background(job) for job in self._jobs(view)]):
                for row, action in done.result().items():
                    if action is None:
                        resigns[row] = True
                    else:
                        actions[row] = action
        except BaseException:
            _close(self._connections)  # the traceback keeps this alive; if asked again, it restarts
            raise
        policy = np.zeros(view.legal.shape, np.float32)
        policy[np.arange(len(actions)), actions] = 1
        return Decision(actions, policy, resigns=resigns)

    def _jobs(self, view: View) -> list[Callable[[], dict[int, int | None]]]:
        """For each process, the call that gets its share of the decisions."""
        player = self._player
        if view.task is None or view.histories is None:
            raise SelfplayError(
                f"{player.name} needs the moves from the start of the game, which are not known "
                "here; use a match, or player.act([task.replay(moves)])"
            )
        shares: dict[int, list[int]] = {}
        for row in np.flatnonzero(view.legal.sum(1) > 1).tolist():
            lane = self._lanes.setdefault(int(view.slots[row]), len(self._lanes) % self._most)
            shares.setdefault(lane, []).append(row)
        for lane in sorted(shares.keys() - self._connections.keys()):
            seed = int(self._rng.integers(1, 2**31))
            self._connections[lane] = player.protocol(player.name, player.command, view.task, seed)
        histories = view.histories(view.slots)
        return [
            partial(_choose, self._connections[lane], view, histories, rows)
            for lane, rows in shares.items()
        ]


def _choose(
    connection: Connection, view: View, histories: list[list[int]], rows: list[int]
) -> dict[int, int | None]:
    """By row of `view`."""
    return {
        row: connection.choose(
            game=int(view.slots[row]),
            moves=histories[row],
            seat=int(view.seats[row]),
            legal=np.flatnonzero(view.legal[row]).tolist(),
        )
        for row in rows
    }


def _in_background(job: Callable[[], dict[int, int | None]]) -> Future[dict[int, int | None]]:
    """The thread is a daemon, and so are those that it starts, such as python-chess's.

    Python would wait for any other kind before it ended the engines that they are reading from.
    """
    future: Future[dict[int, int | None]] = Future()

    def run() -> None:
        try:
            future.set_result(job())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def _close(connections: dict[int, Connection]) -> None:
    while connections:
        connections.popitem()[1].close()
