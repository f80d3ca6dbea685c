"""Training until an agent is good enough, and curricula made of such stages."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from pydantic import Field

from selfplay.adapters.make import GameLike, make_task
from selfplay.api.training import train
from selfplay.base import remote
from selfplay.base.settings import Settings, nest
from selfplay.evaluation.matches import Match
from selfplay.methods.agent import Agent
from selfplay.store.loading import PlayerLike, Source, load
from selfplay.store.run import Run
from selfplay.training.context import Context


class Reached(NamedTuple):
    achieved: bool
    steps: int
    seconds: float


class _Goal(Settings):
    victory_threshold: float = Field(ge=0, le=1)
    victory_trials: int = Field(ge=1, le=1_000_000)
    max_seconds: float | None = Field(gt=0)
    testing_interval: int = Field(ge=1)
    max_steps: int | None = Field(ge=1)


class Stage(Settings):
    game: dict[str, Any] = Field({}, description="the game's settings")
    threshold: float = Field(description="on the mean reward of a game")
    episodes: int | None = Field(None, ge=1, description="the budget; this or time")
    time: float | str | None = None
    games: int = Field(20, ge=2, le=1_000_000, description="for each evaluation")
    chunk: int = Field(50, ge=1, description="steps between evaluations")


@dataclass(frozen=True)
class Curriculum:
    achieved: bool  # whether every stage was passed
    runs: list[Run]  # one for each stage that was begun; the last holds the model


def train_until(
    agent: str | Agent,
    game: GameLike,
    victory_threshold: float = 0.8,
    victory_trials: int = 10,
    max_seconds: float | None = 120,
    testing_interval: int = 200,
    *,
    max_steps: int | None = None,
    against: PlayerLike = "random",
    seat: int | None = None,
    **options: Any,
) -> Reached:
    """Train `against` an opponent until the share of test games won reaches the threshold.

    A test follows the first iteration to end `testing_interval` steps after the last one. With
    `max_steps`, an iteration is about that long, and each is saved.
    The `options` are those of `train`.
    """
    given = victory_threshold, victory_trials, max_seconds, testing_interval, max_steps
    goal = _Goal.parse(dict(zip(_Goal.model_fields, given, strict=True)), "")
    # Every game has a step, so this many episodes are never the limit.
    budget = {"time": goal.max_seconds} if goal.max_seconds else {"episodes": goal.max_steps}
    saving = {"save_every": 0} if goal.max_steps else {}
    test = _Test(goal.testing_interval, goal.victory_trials, against, seat, goal.max_steps)
    run = test.train(
        agent, game, lambda match: match.wins / match.games >= goal.victory_threshold,
        budget | saving | options,
    )  # fmt: skip
    return Reached(run.finished == _Test.PASSED, run.decisions, run.seconds)


def train_curriculum(
    agent: str | Agent,
    game: GameLike,
    stages: Sequence[Stage | Mapping[str, Any]],
    *,
    out: Source,
    against: PlayerLike = "random",
    seat: int | None = None,
    **options: Any,
) -> Curriculum:
    """Carry one model through `stages`, each a run in `out/stage-N`. It ends at one that fails."""
    runs: list[Run] = []
    parsed = [Stage.parse(stage, f"stages.{at}") for at, stage in enumerate(stages)]
    for at, stage in enumerate(parsed):
        own: dict[str, Any] = {"episodes": stage.episodes, "time": stage.time}
        own["out"] = f"{out}/stage-{at + 1}"
        own["settings"] = {
            **options.get("settings", {}),
            **{f"game.{k}": v for k, v in stage.game.items()},
        }
        start = {"init": remote.shown(runs[-1].path)} if runs else {}
        test = _Test(stage.chunk, stage.games, against, seat, None)
        runs.append(
            test.train(agent, game, partial(_earns, stage.threshold), options | own | start)
        )
        if runs[-1].finished != _Test.PASSED:
            return Curriculum(False, runs)
    return Curriculum(True, runs)


def _earns(threshold: float, match: Match) -> bool:
    return match.returns[0] >= threshold


@dataclass(frozen=True)
class _Test:
    interval: int
    games: int
    against: PlayerLike
    seat: int | None
    max_steps: int | None

    PASSED = "reached its threshold"

    def train(
        self, agent: str | Agent, game: GameLike, passes: Callable[[Match], bool],
        options: dict[str, Any],
    ) -> Run:  # fmt: skip
        opponent, settings = load(self.against), dict(options.pop("settings", {}))

        def test(context: Context) -> None:
            if context.decisions >= context.state.get("next_test", self.interval):
                context.state["next_test"] = context.decisions + self.interval
                match = context.match(opponent, self.games, self.seat)
                context.log("Testing/average_reward", match.returns[0])
                context.log("Testing/victory_count", match.wins)
                context.log("Testing/victory_fraction", match.wins / match.games)
                if passes(match):
                    return context.finish(self.PASSED)
            if self.max_steps and context.decisions >= self.max_steps:
                context.finish("steps spent")

        chosen = nest(settings).get("game", {})
        spec = make_task(game, **chosen).spec
        alone, games = spec.seats == 1, math.ceil(self.interval / max(1, spec.length))
        if not alone:
            settings |= {"scheme.against": [self.against], "scheme.seat": self.seat}
            settings["scheme.training_episodes"] = 10**12  # the tests replace its benchmarks
        if self.max_steps:  # or one batch of the agent's own size could overshoot it many times
            settings = {"agent.games_per_iteration": games} | settings
        callbacks = [test, *options.pop("callbacks", ())]
        options = {"checkpoints": 1, "baselines": [], **options}
        scheme = "naive" if alone else "fixed"
        return train(game, agent, scheme, settings=settings, callbacks=callbacks, **options)
