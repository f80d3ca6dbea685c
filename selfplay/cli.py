"""The `selfplay` command. Commands import what they need, so that `--help` loads no torch."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import yaml

import selfplay
from selfplay import printing
from selfplay.errors import SelfplayError

if TYPE_CHECKING:
    from selfplay import Player, Task

USER_ERROR, INTERRUPTED = 2, 130


class Command(click.Command):
    """Ends on a user's mistake with one message, and no traceback."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (SelfplayError, OSError) as error:
            click.echo(f"Error: {error}", err=True)
            sys.exit(USER_ERROR)
        except KeyboardInterrupt:
            resume = ctx.invoked_subcommand == "train"
            click.echo("Stopped." + " Run the same command to resume." * resume, err=True)
            sys.exit(INTERRUPTED)


class _Commands(Command, click.Group):
    pass


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="selfplay-menagerie")
def main() -> None:
    """Train game-playing agents by self-play, and measure them.

    A PLAYER is a run folder, a .pt file, random, mcts:N or a bot as module:function.
    """


def _assignments(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> dict[str, Any]:
    values = {}
    for pair in pairs:
        key, equals, text = pair.partition("=")
        if not equals:
            raise click.BadParameter(f"'{pair}' must look like key=value")
        try:
            values[key.strip()] = yaml.safe_load(text)
        except yaml.YAMLError:
            raise click.BadParameter(f"cannot read the value in '{pair}'") from None
    return values


def _set_option(example: str) -> Callable[[Any], Any]:
    return click.option(
        "--set", "settings", multiple=True, metavar="KEY=VALUE", callback=_assignments,
        help=f"A setting, such as {example}. Repeat for more.",
    )  # fmt: skip


def _import(_: click.Context, __: click.Parameter, names: tuple[str, ...]) -> None:
    for name in names:
        from selfplay import registry

        registry.find_any(name)


_plugin_option = click.option(
    "--plugin", multiple=True, metavar="MODULE", callback=_import, expose_value=False,
    help="Import a plug-in that a stored player needs. Repeat for more.",
)  # fmt: skip


@main.command()
@click.argument("config", required=False)
@click.option("--game", help="See `selfplay list`; or pettingzoo:, openspiel:, gym: and a name.")
@click.option("--agent", help="[default: ppo]")
@click.option("--scheme", help="[default: naive]")
@click.option("--episodes", type=int, help="The budget in games, in total across resumes.")
@click.option("--time", help="The budget as a duration, such as 90s, 5m or 1h30m.")
@click.option("--out", help="The run's folder. If it holds a run, that resumes.")
@click.option("--seed", type=int, help="[default: 0]")
@click.option("--init", metavar="PLAYER", help="Start from this player's weights.")
@click.option("--init-menagerie", is_flag=True, default=None, help="Also take over its menagerie.")
@click.option("--device", help="cpu, cuda, cuda:N or auto. [default: cpu]")
@click.option("--threads", type=int, help="[default: one a core]")
@_set_option("agent.learning_rate=1e-3, scheme.delta=0.25 or game.rounds=10")
@_plugin_option
@click.option("--quiet", is_flag=True, help="Show no progress bar.")
def train(
    config: str | None, game: str | None, agent: str | None, scheme: str | None, out: str | None,
    settings: dict[str, Any], quiet: bool, **options: Any,
) -> None:  # fmt: skip
    """Train or resume, from a YAML experiment or from --game, --agent and --scheme."""
    settings |= {key: value for key, value in options.items() if value is not None}
    if config:
        if game or agent or scheme:
            raise SelfplayError("an experiment file names its own game, agents and schemes")
        done = selfplay.run_experiment(config, out=out, settings=settings, quiet=quiet)
        click.echo(printing.experiment(done))
    elif game:
        parts = game, agent or "ppo", scheme or "naive"
        run = selfplay.train(*parts, out=out, settings=settings, quiet=quiet)
        click.echo(f"{printing.run(run)}\n\n{printing.next_steps(run, run.path)}")
    else:
        raise SelfplayError("give an experiment file, or a game with --game; see `selfplay list`")


def _player_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed([
        click.option("--game", help="[default: the players' own]"),
        _set_option("game.rounds=10"),
        click.option("--simulations", type=int, help="Search for network players. [default: none]"),
        click.option("--temperature", type=float, help="For networks: 0 plays the best move."),
        click.option("--device", default="cpu", help="cpu, cuda, cuda:N or auto. [default: cpu]"),
        _plugin_option,
        click.option("--json", "as_json", is_flag=True, help="Print JSON."),
    ]):  # fmt: skip
        command = option(command)
    return command


def _seat(
    sources: list[str], game: str | None, settings: dict[str, Any], **loading: Any
) -> tuple[list[Player], Task]:
    from selfplay.api import task_for

    if wrong := [key for key in settings if not key.startswith("game.")]:
        raise SelfplayError(f"only game.NAME can be set here, not '{wrong[0]}'")
    players = [selfplay.load(source, **loading) for source in sources]
    return players, task_for(
        players, game, **{k.removeprefix("game."): v for k, v in settings.items()}
    )


def _show(result: Any, as_json: bool, text: str) -> None:
    def plain(array: Any) -> Any:  # JSON has no NaN
        return None if (array != array).all() else array.tolist()

    click.echo(json.dumps(asdict(result), default=plain) if as_json else text)


@main.command()
@click.argument("players", nargs=-1, required=True)
@click.option("--games", default=1000, show_default=True)
@click.option("--seed", default=0, show_default=True)
@click.option("--save-games", metavar="FILE.jsonl", help="Write each game's moves, for replay.")
@_player_options
def match(
    players: tuple[str, ...], games: int, seed: int, save_games: str | None, as_json: bool,
    **options: Any,
) -> None:  # fmt: skip
    """Play two PLAYERS against each other: the score with its interval, and by seat."""
    seated, task = _seat(list(players), **options)
    result = selfplay.match(seated, task, games=games, seed=seed, save_games=save_games)
    _show(result, as_json, printing.match(result, task))


@main.command()
@click.argument("players", nargs=-1)
@click.option("--table", metavar="FILE.csv", help="Rate these winrates or payoffs; play nothing.")
@click.option("--games", type=int, help="For each pair. [default: 200; for a table, unknown]")
@click.option("--seed", default=0, show_default=True)
@_player_options
def rank(
    players: tuple[str, ...], table: str | None, games: int | None, seed: int, as_json: bool,
    **options: Any,
) -> None:  # fmt: skip
    """Winrate matrix, Nash averaging and Elo. A run on its own stands for its checkpoints."""
    from selfplay.loading import listing, run_of

    if bool(players) == bool(table):
        raise SelfplayError("give either players or --table")
    if table:
        result = selfplay.rank_table(table, games=games)
        return _show(result, as_json, printing.ranking(result))
    sources = [name for source in players for name in listing(source)]
    if len(sources) == 1 and Path(sources[0]).is_dir():
        sources = [str(path) for path in run_of(Path(sources[0])).checkpoints.values()] or sources
    result = selfplay.rank(
        *_seat(sources, **options), games=200 if games is None else games, seed=seed
    )
    _show(result, as_json, printing.ranking(result))


@main.command()
@click.argument("player")
@_player_options
def exploit(player: str, as_json: bool, **options: Any) -> None:
    """The exact exploitability of a PLAYER, in a game small enough to solve."""
    (seated,), task = _seat([player], **options)
    result = selfplay.exploit(seated, task)
    _show(result, as_json, printing.exploitability(result, seated, task))


@main.command()
@click.argument("plugin")
@click.option("--game", help="To try it on. [default: a few of the built-in ones]")
@_set_option("size=5")
def check(plugin: str, game: str | None, settings: dict[str, Any]) -> None:
    """Test a PLUGIN against its contract: a game, agent, scheme, network, meta-solver or bot."""
    for passed in selfplay.check(plugin, game=game, settings=settings):
        click.echo(f"ok  {passed}")


@main.command("list")
@click.argument("name", required=False)
@click.option("--game", help="Show the defaults that NAME has for this game.")
def list_(name: str | None, game: str | None) -> None:
    """The games, agents, schemes and other plug-ins, or the settings of the one called NAME."""
    from selfplay import catalogue

    click.echo(catalogue.settings_of(name, game) if name else catalogue.everything())
