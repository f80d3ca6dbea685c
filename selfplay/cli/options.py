"""Options that several commands share."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import selfplay
from selfplay.base.errors import SelfplayError
from selfplay.base.yaml_text import read_yaml

if TYPE_CHECKING:
    from selfplay import Player, Task


def _assignments(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> dict[str, Any]:
    values = {}
    for pair in pairs:
        key, equals, text = pair.partition("=")
        if not equals:
            raise click.BadParameter(f"'{pair}' must look like key=value")
        values[key.strip()] = read_yaml(text, f"the value of {key.strip()}", key.strip())
    return values


def set_option(example: str) -> Callable[[Any], Any]:
    return click.option(
        "--set", "settings", multiple=True, metavar="KEY=VALUE", callback=_assignments,
        help=f"A setting, such as {example}. Repeat for more.",
    )  # fmt: skip


def _import(_: click.Context, __: click.Parameter, names: tuple[str, ...]) -> None:
    for name in names:
        from selfplay.base import registry

        registry.find_any(name)


plugin_option = click.option(
    "--plugin", multiple=True, metavar="MODULE", callback=_import, expose_value=False,
    help="Import a plug-in that a stored player needs. Repeat for more.",
)  # fmt: skip


def budget_options(command: Callable[..., None]) -> Any:
    """For a script that runs an experiment file. The command gets them all as `settings`."""

    @click.option("--episodes", metavar="INTEGER", help="A budget in games, instead of the file's.")
    @click.option("--time", help="Or a duration, such as 90s or 5m.")
    @click.option("--device", help="cpu, cuda, cuda:N, mps or auto. [default: by use_cuda]")
    @set_option("benchmarking_episodes=10 or agent.learning_rate=1e-3")
    @wraps(command)
    def with_settings(settings: dict[str, Any], **given: Any) -> None:
        flags = {name: given.pop(name) for name in ("episodes", "time", "device")}
        chosen = {name: value for name, value in flags.items() if value is not None}
        command(settings=settings | chosen, **given)

    return with_settings


json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def player_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed([
        click.option("--game", help="[default: the players' own]"),
        set_option("game.rounds=10"),
        click.option("--simulations", type=int, help="Search for network players. [default: none]"),
        click.option("--temperature", type=float, help="For networks: 0 plays the best move."),
        click.option("--device", default="cpu", help="cpu, cuda[:N], mps or auto. [default: cpu]"),
        plugin_option,
    ]):  # fmt: skip
        command = option(command)
    return command


def seat(
    sources: Sequence[str | Path], game: str | None, settings: dict[str, Any], **loading: Any
) -> tuple[list[Player], Task]:
    """The players and their task, from the values of `player_options`."""
    from selfplay.api.arguments import task_for

    for key in settings:
        if not key.startswith("game."):
            raise SelfplayError(f"only game.NAME can be set here, not '{key}'")
    players = [selfplay.load(source, **loading) for source in sources]
    game_settings = {key.removeprefix("game."): value for key, value in settings.items()}
    return players, task_for(players, game, **game_settings)


def show(result: Any, as_json: bool, text: str) -> None:
    def plain(array: Any) -> Any:  # JSON has no NaN
        is_nan = array != array
        if is_nan.all():
            return None
        values = array.astype(object)
        values[is_nan] = None
        return values.tolist()

    click.echo(json.dumps(asdict(result), default=plain) if as_json else text)
