"""Runs a Regym experiment against the players in a folder, until it reaches desired_winrate.

    python experiments/regym_fixed_opponents.py --config experiments/regym_brexit.yaml \\
        --opponents_path FOLDER
"""

import click

from selfplay.cli import Command, printing
from selfplay.regym.scripts import train_against_fixed_opponents


@click.command(cls=Command, help=__doc__)
@click.option("--config", required=True, help="The experiment file.")
@click.option("--opponents_path", required=True, help="A folder of .pt players.")
@click.option("--run_id", help="Keeps this run apart from others of the same experiment.")
def main(config, opponents_path, run_id):
    for run in train_against_fixed_opponents(config, opponents_path, run_id):
        click.echo(printing.run(run))


if __name__ == "__main__":
    main()
