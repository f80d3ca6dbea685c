"""`selfplay balance`, `levels` and `header`: for those who make a game."""

from __future__ import annotations

import shlex
from typing import TYPE_CHECKING, Any

import click

import selfplay
from selfplay.cli.options import json_option, player_options, seat, show
from selfplay.cli.printing import table

if TYPE_CHECKING:
    from selfplay.api.balance import Balance, Estimate
    from selfplay.api.levels import Levels
    from selfplay.rules.task import Task


@click.command()
@click.argument("players", nargs=-1)
@click.option("--games", default=2000, show_default=True, help="At each strength.")
@click.option("--seed", default=0, show_default=True)
@player_options
@json_option
def balance(players: tuple[str, ...], games: int, seed: int, as_json: bool, **options: Any) -> None:
    """Is the game fair, and how long is it? A run on its own stands for several strengths."""
    from selfplay.api.balance import with_weaker

    sources: list[Any] = with_weaker(players)
    seated, task = seat(sources, **options)
    result = selfplay.balance(*seated, task=task, games=games, seed=seed)
    show(result, as_json, _balance_text(result, task))


def _winrates(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> dict[str, float]:
    winrates = {}
    for pair in pairs:
        name, _equals, text = (part.strip() for part in pair.partition("="))
        try:
            winrates[name] = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
        except ValueError:
            raise click.BadParameter(f"'{pair}' must look like easy=0.3 or easy=30%") from None
    return winrates


@click.command()
@click.argument("player")
@click.option("--against", default="random", show_default=True, help="The reference player.")
@click.option(
    "--level", "winrates", multiple=True, metavar="NAME=WINRATE", callback=_winrates,
    help="Such as easy=0.3. Repeat for more. [default: easy, medium and hard]",
)  # fmt: skip
@click.option("--out", default="levels", show_default=True, help="The folder for the files.")
@click.option(
    "--games", default=1000, show_default=True, help="For each temperature that is tried."
)
@click.option("--seed", default=0, show_default=True)
@player_options
@json_option
def levels(player: str, against: str, out: str, as_json: bool, **options: Any) -> None:
    """Weaken a PLAYER to given winrates against a reference, and write a file for each level."""
    own = {name: options.pop(name) for name in ("winrates", "games", "seed")}
    (strong, reference), task = seat([player, against], **options)
    result = selfplay.levels(strong, out, against=reference, task=task, **own)
    show(result, as_json, _levels_text(result))


@click.command()
def header() -> None:
    """Print the C header for a game in C, C++ or Rust."""
    from selfplay.adapters.shared_library import HEADER

    click.echo(HEADER.read_text("utf-8"), nl=False)


def _balance_text(result: Balance, task: Task) -> str:
    names = [" and ".join(task.sides[seat] for seat in team) for team in result.teams]
    is_contest = task.contest and len(names) > 1
    parts = [f"{task.name}: {result.games:,} games at each strength, with 95% intervals"]
    for strength in result.strengths:
        rows = []
        for name, share, paid in zip(names, strength.shares, strength.returns, strict=True):
            wins = f"wins {_estimate(share, '.3f')}" if is_contest else ""
            returns = "" if is_contest and task.by_wins else f"return {_estimate(paid, '+.3f')}"
            rows.append([f"  {name}", "  ".join(filter(None, [wins, returns]))])
        if is_contest:
            rows.append(["  draws", _estimate(strength.draws, ".3f")])
        usual = "nine games in ten take {} to {}".format(*strength.usual_lengths)
        rows.append(["  moves", f"{_estimate(strength.length, '.1f')}; {usual}"])
        if len(names) > 1:
            favoured = strength.favoured
            judged = "no side is clearly" if favoured is None else f"{names[favoured]} is"
            rows.append(["  verdict", f"{judged} favoured"])
        parts.append(f"{strength.player} against itself\n{table(rows, '<')}")
    return "\n\n".join(parts)


def _estimate(estimate: Estimate, form: str) -> str:
    value, low, high = estimate
    return f"{value:{form}} ({low:{form}} to {high:{form}})"


def _levels_text(result: Levels) -> str:
    rows = [["level", "wanted", "score (95% interval)", "temperature", "file", ""]]
    for level in result.levels:
        score = _estimate((level.score, *level.interval), ".3f")
        remark = "" if level.reachable else "out of reach; this is the nearest"
        row = [level.name, f"{level.wanted:.3f}", score, f"{level.temperature:g}", level.file]
        rows.append([*row, remark])
    export = f"selfplay export {shlex.quote(result.levels[0].file)}"
    return f"Against {result.reference}:\n{table(rows, '<')}\nTo ship one: {export}"
