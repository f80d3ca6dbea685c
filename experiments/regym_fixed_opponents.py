"""Runs a Regym experiment against the players in a folder, until it reaches desired_winrate.

    python experiments/regym_fixed_opponents.py --config experiments/regym_brexit.yaml \\
        --opponents_path runs/regym_connect4
"""

import click

from selfplay.cli import Command, printing
from selfplay.cli.options import budget_options
from selfplay.regym.scripts import train_against_fixed_opponents


@click.command(cls=Command, help=__doc__)
@click.option("--config", required=True, help="The experiment file.")
@click.option(
    "--opponents_path", "--opponent_path", required=True,
    help="A .pt player, a folder of them, or an experiment's folder.",
)  # fmt: skip
@click.option("--run_id", help="Keeps this run apart from others of the same experiment.")
@click.option("--agent_index", type=int, help="Train only this one of `algorithms`, from 0.")
@budget_options
def main(config, opponents_path, run_id, agent_index, settings):
    for run in train_against_fixed_opponents(config, opponents_path, run_id, agent_index, settings):
        click.echo(printing.run(run))


if __name__ == "__main__":
    main()
