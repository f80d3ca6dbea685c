"""For each player in a folder: the simulations with which plain MCTS gets the better of it.

python experiments/regym_mcts_strength.py --path FOLDER [--num_stack 2]
"""

import click

from selfplay.cli import Command
from selfplay.regym.scripts import mcts_equivalent_strengths


@click.command(cls=Command, help=__doc__, context_settings={"show_default": True})
@click.option("--path", required=True, help="A folder of .pt players.")
@click.option("--num_stack", type=int, help="Frames in an observation. [default: the players']")
@click.option("--games", default=200, help="For each budget.")
@click.option("--max_budget", default=2000)
@click.option("--budget_step", default=10, help="Budgets start at 10.")
@click.option("--out", default="mcts_equivalent_strength.csv", help="For the winrates.")
def main(**options):
    for player, budget in mcts_equivalent_strengths(**options).items():
        click.echo(f"{player}: {budget or 'over ' + str(options['max_budget'])}")


if __name__ == "__main__":
    main()
