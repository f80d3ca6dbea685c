"""Runs a Regym self-play experiment: each scheme trains each agent, and they are compared.

python experiments/regym_self_play.py --config experiments/regym_connect4.yaml [--run_id 0]
"""

import click

import selfplay
from selfplay.cli import Command, printing
from selfplay.cli.options import budget_options


@click.command(cls=Command, help=__doc__)
@click.option("--config", required=True, help="The experiment file.")
@click.option("--run_id", help="Train only this run, whatever number_of_runs says.")
@budget_options
def main(config, run_id, settings):
    done = selfplay.run_experiment(config, run_id=run_id, settings=settings)
    click.echo(printing.experiment(done))


if __name__ == "__main__":
    main()
