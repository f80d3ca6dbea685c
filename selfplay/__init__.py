"""Train game-playing agents by self-play.

The names below, and those that `selfplay.regym` lists, are the whole public surface. They load on
first use, so that the command line starts without importing torch.
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

# torch's idle threads spin for milliseconds by default, which slows training a hundredfold as soon
# as another program wants a core. This only takes effect if torch has not been imported yet.
os.environ.setdefault("GOMP_SPINCOUNT", "5000")

_PUBLIC = {
    "api": ["train", "match", "rank", "rank_table", "exploit"],
    "thresholds": ["train_until", "train_curriculum"],
    "loading": ["load"],
    "tasks": ["make_task"],
    "experiment": ["run_experiment"],
    "checks.check": ["check"],
    "reporting.report": ["report"],
    "shipping.onnx": ["export"],
    "shipping.openspiel": ["openspiel_policy"],
    "evaluation.fisher": ["fisher_embedding"],
    "errors": ["SelfplayError"],
    "run": ["Run"],
    "evaluation.nash": ["nash_averaging", "relative_performance", "solve_zero_sum"],
    # For writing plug-ins:
    "task": ["Task", "Position", "Spec", "Symmetry", "CHANCE", "EVERYONE", "OVER", "TRUNCATED"],
    "game": ["Game"],
    "games.matrix": ["MatrixGame"],
    "networks.bodies": ["Body"],
    "player": ["Player", "View", "Decision"],
    "agent": ["Agent", "Learner", "Setup"],
    "episodes": ["Experience"],
    "scheme": ["Scheme", "Played"],
    "training.context": ["Context"],
    "algorithms.extensions.base": ["Extension"],
}
_HOMES = {name: module for module, names in _PUBLIC.items() for name in names}

if TYPE_CHECKING:
    from selfplay.agent import Agent as Agent
    from selfplay.agent import Learner as Learner
    from selfplay.agent import Setup as Setup
    from selfplay.algorithms.extensions.base import Extension as Extension
    from selfplay.api import exploit as exploit
    from selfplay.api import match as match
    from selfplay.api import rank as rank
    from selfplay.api import rank_table as rank_table
    from selfplay.api import train as train
    from selfplay.checks.check import check as check
    from selfplay.episodes import Experience as Experience
    from selfplay.errors import SelfplayError as SelfplayError
    from selfplay.evaluation.fisher import fisher_embedding as fisher_embedding
    from selfplay.evaluation.nash import nash_averaging as nash_averaging
    from selfplay.evaluation.nash import relative_performance as relative_performance
    from selfplay.evaluation.nash import solve_zero_sum as solve_zero_sum
    from selfplay.experiment import run_experiment as run_experiment
    from selfplay.game import Game as Game
    from selfplay.games.matrix import MatrixGame as MatrixGame
    from selfplay.loading import load as load
    from selfplay.networks.bodies import Body as Body
    from selfplay.player import Decision as Decision
    from selfplay.player import Player as Player
    from selfplay.player import View as View
    from selfplay.reporting.report import report as report
    from selfplay.run import Run as Run
    from selfplay.scheme import Played as Played
    from selfplay.scheme import Scheme as Scheme
    from selfplay.shipping.onnx import export as export
    from selfplay.shipping.openspiel import openspiel_policy as openspiel_policy
    from selfplay.task import CHANCE as CHANCE
    from selfplay.task import EVERYONE as EVERYONE
    from selfplay.task import OVER as OVER
    from selfplay.task import TRUNCATED as TRUNCATED
    from selfplay.task import Position as Position
    from selfplay.task import Spec as Spec
    from selfplay.task import Symmetry as Symmetry
    from selfplay.task import Task as Task
    from selfplay.tasks import make_task as make_task
    from selfplay.thresholds import train_curriculum as train_curriculum
    from selfplay.thresholds import train_until as train_until
    from selfplay.training.context import Context as Context
else:
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'selfplay' has no attribute '{name}'")
        return getattr(import_module(f"selfplay.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
