"""`selfplay engine` and `analyze`."""

from __future__ import annotations

import sys
from contextlib import closing, redirect_stdout, suppress
from typing import TYPE_CHECKING, Any

import click

from selfplay.base.errors import SelfplayError
from selfplay.cli import printing
from selfplay.cli.options import json_option, player_options, seat, show

if TYPE_CHECKING:
    from selfplay import Player, Task

USUAL_SECONDS = 1.0  # for a move, where neither the user nor the client sets a limit
USUAL_SIMULATIONS = 800
SECONDS = click.FloatRange(0, 1e6, min_open=True)


@click.command()
@click.argument("player")
@click.option("--seconds", type=SECONDS, help="To search a move for which there is no clock.")
@click.option("--seed", type=click.IntRange(0), help="[default: new luck each time]")
@player_options
def engine(player: str, seconds: float | None, seed: int | None, **options: Any) -> None:
    """Serve a PLAYER over GTP or UCI, by its game, on standard input and output.

    Unless a budget is given, a network searches for as long as the clock allows, or for a second.
    """
    import numpy as np

    from selfplay.engines.dialects import Gtp, declared
    from selfplay.engines.gtp_server import GtpServer
    from selfplay.engines.served import Served
    from selfplay.engines.uci_server import UciServer
    from selfplay.search.settings import MAX_SIMULATIONS

    output = sys.stdout

    def say(text: str) -> None:
        output.write(f"{text}\n")  # in one piece, since a search answers from its own thread
        output.flush()

    lines = (line.decode(errors="replace") for line in sys.stdin.buffer)
    with redirect_stdout(sys.stderr):  # what a bot prints is no part of the protocol
        (seated,), task = seat([player], **options)
        dialect = declared(task)
        if dialect is None:
            raise SelfplayError(f"{task.name} speaks neither GTP nor UCI; try `selfplay play`")
        if _has_no_budget(seated, options):
            seated = _searching(seated, task, MAX_SIMULATIONS)
            seconds = seconds or USUAL_SECONDS
        served = Served(seated, task, np.random.default_rng(seed), seconds)
        server = GtpServer if isinstance(dialect, Gtp) else UciServer
        server(served, say).serve(lines)


@click.command()
@click.argument("player")
@click.argument("more_moves", nargs=-1, metavar="")
@click.option("--moves", metavar="MOVE...", help="From the start of the game, by name or number.")
@click.option("--seconds", type=SECONDS, help="Search for this long at most.")
@click.option("--top", type=click.IntRange(1), default=5, show_default=True, help="Moves to show.")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@player_options
@json_option
def analyze(
    player: str, more_moves: tuple[str, ...], moves: str | None, seconds: float | None, top: int,
    seed: int, as_json: bool, **options: Any,
) -> None:  # fmt: skip
    """A PLAYER's best moves in a position, with their chances and the play that it expects.

    Unless a budget is given, a network searches 800 simulations.
    """
    from selfplay.play.best_moves import best_moves
    from selfplay.search.settings import MAX_SIMULATIONS

    if more_moves and moves is None:
        raise SelfplayError(f"give one player; moves such as '{more_moves[0]}' follow --moves")
    (seated,), task = seat([player], **options)
    if _has_no_budget(seated, options):
        seated = _searching(seated, task, MAX_SIMULATIONS if seconds else USUAL_SIMULATIONS)
    with closing(task):
        position = task.replay(_split(moves or "", more_moves))
        result = best_moves(seated, position, top, seed, seconds)
        board = None if as_json else task.text(position.state, result.seat)
    show(result, as_json, printing.best_moves(result, board))


def _split(first: str, more: tuple[str, ...]) -> list[str]:
    """Moves come as words or with commas. A name that holds a space needs commas, or company."""
    if not more and "," not in first:
        return first.split()
    return [move for word in (first, *more) for move in word.split(",") if move.strip()]


def _has_no_budget(player: Player, options: dict[str, Any]) -> bool:
    return not player.searches and options["simulations"] is None


def _searching(player: Player, task: Task, simulations: int) -> Player:
    """`player` as it is, if it or the game allows no search."""
    with suppress(SelfplayError):
        searching = player.using(simulations)
        searching.check(task)
        return searching
    return player
