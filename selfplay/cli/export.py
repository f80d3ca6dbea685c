"""`selfplay export`."""

from __future__ import annotations

from pathlib import Path

import click

import selfplay
from selfplay.cli.options import plugin_option


@click.command()
@click.argument("player")
@click.option("--out", metavar="FILE.onnx", help="[default: the player's name, in this folder]")
@click.option("--temperature", type=float, help="To build in. [default: the player's own]")
@click.option("--learner", help="Of a run with several. [default: the run's result]")
@plugin_option
def export(player: str, out: str | None, temperature: float | None, learner: str | None) -> None:
    """Write a PLAYER's network as ONNX, with a description of its inputs and outputs."""
    from selfplay.shipping.onnx import export

    out = out or Path(player).resolve().name.removesuffix(".pt") + ".onnx"
    loaded = selfplay.load(player, learner=learner, simulations=0, temperature=temperature)
    description = export(loaded, out)
    click.echo(f"Wrote {out}, and its description to {out}.json")
    for side in ("inputs", "outputs"):
        click.echo(f"\n{side.capitalize()}")
        for name, port in description[side].items():
            shape = f"{port['type']} [{', '.join(map(str, port['shape']))}]"
            click.echo(f"  {name:<16} {shape:<25} {port['meaning']}")
