"""`selfplay check` and `list`."""

from __future__ import annotations

from typing import Any

import click

import selfplay
from selfplay.cli.options import set_option


@click.command()
@click.argument("plugin")
@click.option("--game", help="To try it on. [default: a few of the built-in ones]")
@click.option(
    "--twin", metavar="MODULE:NAME", help="A Rules class that a compiled game must equal."
)
@set_option("size=5")
def check(plugin: str, game: str | None, twin: str | None, settings: dict[str, Any]) -> None:
    """Test a PLUGIN against its contract: a game, agent, scheme, network, meta-solver or bot."""
    for passed in selfplay.check(plugin, game=game, settings=settings, twin=twin):
        click.echo(f"ok  {passed}")


@click.command("list")
@click.argument("name", required=False)
@click.option("--game", help="Show the defaults that NAME has for this game.")
def list_(name: str | None, game: str | None) -> None:
    """The games, agents, schemes and other plug-ins, or the settings of the one called NAME."""
    from selfplay.cli import catalogue

    click.echo(catalogue.settings_of(name, game) if name else catalogue.everything())
