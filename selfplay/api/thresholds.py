"""Training until an agent is good enough, and curricula made of such stages."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from os import PathLike
from statistics import fmean
from typing import Any, NamedTuple, Self

from pydantic import Field, model_validator

from selfplay.adapters.make import GameLike, make_task
from selfplay.api.training import carry_out, plan_training
from selfplay.base import remote
from selfplay.base.errors import SelfplayError
from selfplay.base.settings import Settings, merge, nest
from selfplay.evaluation.matches import Match
from selfplay.methods.agent import Agent
from selfplay.methods.context import SchemeState
from selfplay.players.simple import RandomPlayer
from selfplay.rules.task import Task
from selfplay.schemes.fixed import Fixed
from selfplay.schemes.naive import Naive
from selfplay.store.loading import PlayerLike, Players, Source, listing
from selfplay.store.run import Run
from selfplay.store.run_folder import RunFolder
from selfplay.training.context import Context
from selfplay.training.loop import Callback, checked_callbacks
from selfplay.training.plan import Plan

PASSED = "reached its threshold"  # why a run that succeeds has finished


class Reached(NamedTuple):
    achieved: bool
    steps: int
    seconds: float


class _Goal(Settings):
    victory_threshold: float
    victory_trials: int = Field(ge=1, le=1_000_000)
    max_seconds: float | None = Field(gt=0)
    testing_interval: int = Field(ge=1)
    max_steps: int | None = Field(ge=1)


class Stage(Settings):
    game: dict[str, Any] = Field({}, description="the game's settings")
    threshold: float | None = Field(None, description="on the mean reward of a game")
    winrate: float | None = Field(None, ge=0, le=1, description="or on the share of games won")
    against: Players | None = Field(None, min_length=1, description="by default the curriculum's")
    episodes: int | None = Field(None, ge=1, description="the budget; this or time")
    time: float | str | None = None
    games: int = Field(20, ge=2, le=1_000_000, description="for each opponent in an evaluation")
    chunk: int = Field(50, ge=1, description="steps between evaluations")

    @model_validator(mode="after")
    def _one_goal(self) -> Self:
        if (self.threshold is None) == (self.winrate is None):
            raise ValueError("give either threshold, a mean reward, or winrate")
        return self

    def passed_by(self, match: Match) -> bool:
        if self.winrate is not None:
            return _wins(self.winrate, match)
        assert self.threshold is not None
        return _earns(self.threshold, match)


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

    A game for one seat that is not won or lost is judged by its mean return instead.
    A test follows the first iteration to end `testing_interval` steps after the last one. With
    `max_steps`, an iteration is about that long, and each is saved.
    The `options` are those of `train`.
    """
    given = {
        "victory_threshold": victory_threshold,
        "victory_trials": victory_trials,
        "max_seconds": max_seconds,
        "testing_interval": testing_interval,
        "max_steps": max_steps,
    }
    goal = _Goal.parse(given, "")
    # Every game has a step, so this many episodes are never the limit.
    budget = {"time": goal.max_seconds} if goal.max_seconds else {"episodes": goal.max_steps}
    saving = {"save_every": 0} if goal.max_steps else {}
    task, options["settings"] = _task_and_rest(game, options.get("settings"))
    if task.spec.seats == 1 and not task.spec.win_draw_loss:
        passes = partial(_earns, goal.victory_threshold)
    elif 0 <= goal.victory_threshold <= 1:
        passes = partial(_wins, goal.victory_threshold)
    else:
        raise SelfplayError(f"victory_threshold is a share from 0 to 1, got {victory_threshold}")
    test = _Test(passes, goal.testing_interval, goal.victory_trials, seat, goal.max_steps)
    run = _train_with(test, agent, task, [_one_player(against)], **budget | saving | options)
    return Reached(run.finished == PASSED, run.decisions, run.seconds)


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
    """Carry one model through `stages`, each a run in `out/stage-N`. It ends at one that fails.

    A stage is passed once its goal is met against each of its opponents.
    """
    runs: list[Run] = []
    parsed = [Stage.parse(stage, f"stages.{at}") for at, stage in enumerate(stages)]
    for number, stage in enumerate(parsed, start=1):
        stage_options: dict[str, Any] = options | {
            "out": f"{out}/stage-{number}",
            "episodes": stage.episodes,
            "time": stage.time,
            "settings": merge(nest(options.get("settings") or {}), {"game": nest(stage.game)}),
        }
        if runs:
            stage_options["init"] = remote.shown(runs[-1].path)
        test = _Test(stage.passed_by, stage.chunk, stage.games, seat, None)
        opponents = stage.against or [_one_player(against)]
        runs.append(_train_with(test, agent, game, opponents, **stage_options))
        if runs[-1].finished != PASSED:
            return Curriculum(False, runs)
    return Curriculum(True, runs)


def _wins(threshold: float, match: Match) -> bool:
    return match.wins / match.games >= threshold


def _earns(threshold: float, match: Match) -> bool:
    return match.returns[0] >= threshold


class _TestState(SchemeState):
    next_test: int  # the steps after which it is due; absent before the first test


@dataclass(frozen=True)
class _Test:
    """A callback that plays test games at intervals, and ends the run once they pass."""

    passes: Callable[[Match], bool]
    interval: int  # in steps, which are the learner's decisions
    games: int
    seat: int | None
    max_steps: int | None

    def __call__(self, context: Context) -> None:
        state = _TestState(context)
        if context.decisions >= getattr(state, "next_test", self.interval):
            state.next_test = context.decisions + self.interval
            if all(map(self.passes, self._play(context))):
                context.finish(PASSED)
                return
        if self.max_steps and context.decisions >= self.max_steps:
            context.finish("steps spent")

    def _play(self, context: Context) -> list[Match]:
        # A game for one has no opponents, and `match` then seats only the learner.
        opponents = [context.player(id) for id in context.menagerie.ids("opponent")]
        matches = [
            context.match(opponent, self.games, self.seat)
            for opponent in opponents or [RandomPlayer()]
        ]
        wins = sum(match.wins for match in matches)
        context.log("Testing/average_reward", fmean(match.returns[0] for match in matches))
        context.log("Testing/victory_count", wins)
        context.log("Testing/victory_fraction", wins / sum(match.games for match in matches))
        return matches


def _one_player(against: PlayerLike) -> PlayerLike:
    if isinstance(against, str | PathLike) and len(listing(against)) > 1:
        raise SelfplayError(f"{against} is ambiguous; choose one of its players")
    return against


def _train_with(
    test: _Test,
    agent: str | Agent,
    game: GameLike,
    against: Sequence[PlayerLike],
    *,
    out: Source | None = None,
    settings: Mapping[str, Any] | None = None,
    callbacks: Sequence[Callback] = (),
    quiet: bool = False,
    **options: Any,
) -> Run:
    task, given = _task_and_rest(game, settings)
    scheme = Naive() if task.spec.seats == 1 else Fixed()
    if task.spec.seats > 1:  # the tests take the place of the scheme's benchmarks
        own = {"against": list(against), "seat": test.seat, "benchmark": False}
        given = merge(given, {"scheme": own})
    callbacks = checked_callbacks(callbacks)
    options = {"checkpoints": 1, "baselines": [], **options}

    def planned(agent_defaults: dict[str, Any]) -> Plan:
        settings = merge({"agent": agent_defaults}, given)
        return plan_training(task, agent, scheme, out, settings, options)

    if not test.max_steps:
        return carry_out(planned({}), [test, *callbacks], quiet)
    # One batch of the agent's own size could overshoot `max_steps` many times.
    plan = planned({"games_per_iteration": _games_for(test.interval, task)})
    if RunFolder(plan.folder).exists():  # a run keeps the estimate that it began with
        begun = Run.open(plan.folder).settings["agent"]
        plan = planned({key: begun[key] for key in begun.keys() & {"games_per_iteration"}})
    return carry_out(plan, [test, *callbacks], quiet)


def _task_and_rest(
    game: GameLike, settings: Mapping[str, Any] | None
) -> tuple[Task, dict[str, Any]]:
    """The task, and the settings that are not the game's."""
    rest = nest(settings or {})
    return make_task(game, **rest.pop("game", {})), rest


def _games_for(steps: int, task: Task) -> int:
    """About how many games it takes one seat to make `steps` decisions."""
    length = task.profile.length
    decisions = length if task.spec.simultaneous else length / task.spec.seats
    return math.ceil(steps / max(1, decisions))
