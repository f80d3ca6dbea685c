"""Plays the players of a folder against each other, and writes three CSV files.

python experiments/regym_benchmark.py --path FOLDER --name NAME
"""

import click

from selfplay.cli import Command, printing
from selfplay.regym.scripts import benchmark_folder


@click.command(cls=Command, help=__doc__)
@click.option("--path", required=True, help="A folder of .pt players.")
@click.option("--name", required=True, help="What the files' names start with.")
@click.option("--config", help="Gives the game and benchmarking_episodes. [default: the players']")
def main(path, name, config):
    click.echo(printing.ranking(benchmark_folder(path, name, config)))


if __name__ == "__main__":
    main()
