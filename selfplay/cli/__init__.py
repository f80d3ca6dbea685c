"""The `selfplay` command. Commands import what they need, so that `--help` loads no torch."""

import signal
import sys
import warnings
from typing import Any

import click

from selfplay.base.errors import SelfplayError
from selfplay.base.messages import say
from selfplay.cli import engines, export, makers, measure, play, plugins, report, train

USER_ERROR = 2  # exit statuses
BY_A_SIGNAL = 128  # plus its number


class Command(click.Command):
    """Ends on a user's mistake with one message, and no traceback. A warning is one line too."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with warnings.catch_warnings():
                warnings.showwarning = lambda message, *_, **__: say(f"Warning: {message}")
                return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (SelfplayError, OSError) as error:
            say(f"Error: {error}")
            sys.exit(USER_ERROR)
        except MemoryError as error:
            say(f"Error: out of memory; a setting may be too large. {error}")
            sys.exit(USER_ERROR)
        except KeyboardInterrupt as interrupt:
            hint = " Run the same command to resume." if ctx.invoked_subcommand == "train" else ""
            say(f"Stopped.{hint}")
            sys.exit(BY_A_SIGNAL + getattr(interrupt, "signal", signal.SIGINT))


class _Commands(Command, click.Group):
    pass


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="selfplay-menagerie")
def main() -> None:
    """Train game-playing agents by self-play, and measure them.

    A PLAYER is a run folder, a .pt file, random, mcts:N, ismcts:N, a bot as module:function, or an
    outside engine as gtp:COMMAND or uci:COMMAND.
    """


for command in (
    train.train, measure.match, measure.rank, measure.exploit, play.play, engines.analyze,
    engines.engine, report.report, export.export, plugins.check, plugins.list_, makers.balance,
    makers.levels, makers.header,
):  # fmt: skip
    main.add_command(command)
