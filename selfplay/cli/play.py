"""`selfplay play`."""

import click


@click.command()
def play() -> None:
    raise NotImplementedError
