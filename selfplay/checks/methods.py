"""The contracts of agents, schemes, network bodies, meta-solvers and players."""

import json
from collections.abc import Iterable, Iterator
from io import BytesIO
from pathlib import Path
from pickle import UnpicklingError
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch

from selfplay.api.matches import match
from selfplay.api.training import train
from selfplay.base import registry
from selfplay.base.errors import SelfplayError
from selfplay.checks import trials
from selfplay.evaluation.solvers import solver
from selfplay.methods.agent import Agent, Learner, Setup
from selfplay.methods.scheme import Scheme
from selfplay.networks.bodies import Body
from selfplay.players.player import Player
from selfplay.rollouts.rollout import rollout
from selfplay.rules.task import Task
from selfplay.schemes.naive import Naive
from selfplay.store.loading import load
from selfplay.store.run import Run
from selfplay.training.context import Context

EPISODES = 192
BATCH = 32


def check_agent(plugin: Any, settings: dict[str, Any], tasks: Iterable[Task]) -> Iterator[str]:
    agent = registry.build("agent", Agent, plugin, settings)
    for task in _accepted(agent, tasks):
        rng = np.random.default_rng(0)
        learner = agent.tuned(task).learner(Setup(task, rng, torch.device("cpu")))
        snapshot = learner.player()
        before = _choices(snapshot, task)
        for _ in range(4):
            lineups = np.zeros((BATCH, task.spec.seats), np.int64)
            episodes = rollout(task, [learner.actor(0.0)], lineups, rng, record=[0])
            metrics = learner.learn(episodes.experience(0), 0.0)
            if not (isinstance(metrics, dict) and np.isfinite(list(metrics.values())).all()):
                raise SelfplayError(f"`learn` must give a dict of finite numbers, not {metrics!r}")
        if not np.array_equal(_choices(snapshot, task), before):
            raise SelfplayError("a player changed as the learner went on; `player` must copy")
        _check_state(learner)
        yield f"{task.name}: plays legally, learns, and hands out frozen players"
        remedy = "`state_dict` must hold all that the learner knows"
        _check_resumes(task, agent, trials.ARCHIVING_SCHEME, remedy)
        yield f"{task.name}: its players are stored, and it resumes exactly"


def check_scheme(plugin: Any, settings: dict[str, Any], tasks: Iterable[Task]) -> Iterator[str]:
    scheme = registry.build("scheme", Scheme, plugin, settings)
    for task in _accepted(scheme, tasks):
        remedy = "all that a scheme remembers belongs in `context.state`"
        _check_resumes(task, trials.AGENT, scheme, remedy)
        yield f"{task.name}: trains, and resumes exactly"


def check_body(plugin: Any, settings: dict[str, Any], task: Task) -> Iterator[str]:
    body = registry.build("network", Body, plugin, settings)
    agent = registry.build("agent", Agent, trials.AGENT, {"network": body})  # type: ignore[type-abstract]
    _check_resumes(task, agent, Naive(), "all its state must be in parameters or buffers")
    yield f"{task.name}: builds, trains, is stored and resumes exactly"
    seen = torch.from_numpy(
        np.random.default_rng(0).random((8, *task.spec.observation), np.float32)
    )
    module = body.build(task.spec.observation).eval()
    if not torch.allclose(module(seen)[:1], module(seen[:1]), atol=1e-4):
        raise SelfplayError("the features of one observation depend on the rest of its batch")
    yield "each row's features are its own"


def check_solver(function: Any, settings: dict[str, Any]) -> Iterator[str]:
    solve = solver(registry.Named.of(function), settings)
    rng = np.random.default_rng(0)
    for size in (1, 2, 3, 10):
        noise = rng.uniform(0, 0.5, (size, size))
        for table in (0.5 + noise - noise.T, np.full((size, size), 0.5), noise - noise.T):
            if not np.array_equal(solve(table), solve(table)):
                raise SelfplayError("it gave two answers for one table, so runs would not repeat")
    yield "gives mixtures, for tables of 1 to 10 players and for all draws"


def check_player(source: Any, task: Task) -> Iterator[str]:
    played = match([load(source), load("random")][: task.spec.seats], task, games=100)
    yield f"{task.name}: plays legally in 100 games, for a mean return of {played.returns[0]:+.2f}"


def _accepted(plugin: Agent | Scheme, tasks: Iterable[Task]) -> Iterator[Task]:
    """A plug-in may refuse some games, but not all."""
    tasks = list(tasks)
    refusals = []
    for task in tasks:
        try:
            plugin.tuned(task)
        except SelfplayError as refusal:
            refusals.append(str(refusal))
        else:
            yield task
    if len(refusals) == len(tasks):
        raise SelfplayError(f"it refuses every game tried ({refusals[0]}); name one with --game")


def _choices(player: Player, task: Task) -> Any:
    """Its probabilities in a few seeded games, by which two players are told apart."""
    lineups = np.zeros((BATCH, task.spec.seats), np.int64)
    return rollout(task, [player], lineups, np.random.default_rng(0), [0]).experience(0).policy


def _check_state(learner: Learner) -> None:
    file = BytesIO()
    torch.save(learner.state_dict(), file)
    try:
        torch.load(BytesIO(file.getvalue()), weights_only=True)
    except UnpicklingError:
        raise SelfplayError(
            "`state_dict` must hold only tensors and plain values; use torch.from_numpy for arrays"
        ) from None


def _check_resumes(task: Task, agent: Agent | str, scheme: Scheme | str, remedy: str) -> None:
    def plain_state(context: Context) -> None:
        try:
            json.dumps(context.state)
        except TypeError as error:
            raise SelfplayError(f"`context.state` must hold only JSON values: {error}") from None

    def halfway(context: Context) -> None:
        if context.episodes >= EPISODES // 2:
            context.stop()

    def run(out: Path, *callbacks: Any) -> Run:
        options = {"episodes": EPISODES, "checkpoints": 1, "baselines": [], "quiet": True}
        settings = {"agent.games_per_iteration": BATCH}
        hooks = [plain_state, *callbacks]
        return train(task, agent, scheme, out=out, settings=settings, callbacks=hooks, **options)  # type: ignore[arg-type]

    with TemporaryDirectory() as scratch:
        whole = _choices(load(run(Path(scratch, "whole"))), task)
        again = _choices(load(run(Path(scratch, "again"))), task)
        if not np.array_equal(whole, again):
            raise SelfplayError(
                "two runs on one seed differ; draw only from the generator that is passed in "
                "(`setup.rng`, `context.rng`), and keep nothing on the class"
            )
        run(Path(scratch, "resumed"), halfway)
        if not np.array_equal(whole, _choices(load(run(Path(scratch, "resumed"))), task)):
            raise SelfplayError(f"a resumed run differs from one that never stopped; {remedy}")
