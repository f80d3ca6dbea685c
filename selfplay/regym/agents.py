"""Regym's agent: one object that plays, learns while `training`, and is cloned to freeze it."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from tqdm import tqdm

from selfplay.base import registry
from selfplay.base.errors import SelfplayError
from selfplay.methods import agent as core
from selfplay.methods.legacy.implied import explicit_agent
from selfplay.networks.devices import find_device
from selfplay.players.files import read_labelled, save_player
from selfplay.players.player import Player
from selfplay.regym.preprocessing import ModulePlayer, Preprocess, Preprocessing, Seen, preprocessed
from selfplay.regym.tasks import Task
from selfplay.rollouts.episodes import Episodes, Experience
from selfplay.store.loading import PlayerLike, Source, load

Config = Mapping[str, Any]


class Agent(core.Learner):
    """Built by the `build_` functions, or as `Agent(player)` round any frozen player or bot."""

    def __init__(self, player: PlayerLike, name: str | None = None) -> None:
        self._frozen: Player | None = load(player)
        self.name = name or self._frozen.name
        self.training = False
        self.requires_environment_model = self._frozen.searches
        self.finished_episodes = self.handled_experiences = self.updates = 0
        self._learner: core.Learner | None = None
        self._preprocess: Preprocess | None = None
        self._playing: dict[str, Any] = {}  # how it plays outside training, for `Player.using`
        self._games_an_update = 1
        self._waiting: list[Episodes] = []  # games that are not yet enough for an update

    @classmethod
    def _training(
        cls,
        learner: core.Learner,
        name: str,
        preprocess: Preprocess | None,
        *,
        games_an_update: int = 1,
        **playing: Any,
    ) -> Agent:
        agent = cls(learner.player(), name)
        agent.training = True
        agent.watches = learner.watches
        agent.requires_environment_model |= "simulations" in playing
        agent._learner = learner
        agent._frozen = None
        agent._preprocess = preprocess
        agent._playing = playing
        agent._games_an_update = games_an_update
        return agent

    def __repr__(self) -> str:
        return f"Agent({self.name!r}, {self.finished_episodes} episodes, training={self.training})"

    def clone(self, training: bool | None = None) -> Agent:
        """A clone that is not training holds the weights alone, so it is cheap."""
        twin = copy.copy(self)
        twin.training = self.training if training is None else training
        if twin.training:
            twin._learner = copy.deepcopy(self._learning())
            twin._waiting = list(self._waiting)
        else:
            twin._frozen = self._bare()
            twin._learner = None
            twin._waiting = []
        return twin

    def save(self, path: Source) -> None:
        """As a player file: its weights and counts, and no code."""
        counts: dict[str, Any] = {"name": self.name, "decisions": self.handled_experiences}
        save_player(self._bare(), Path(path), self.finished_episodes, **counts)

    def player(self) -> Player:
        return self._with_preprocessing(self._bare())

    def actor(self, progress: float) -> Player:
        """There is no budget to run schedules over, so `progress` goes unused."""
        return self._with_preprocessing(self._learning().actor(0))

    def learn(self, experience: Experience, progress: float) -> dict[str, float]:
        self.finished_episodes += len(np.unique(experience.game))
        self.handled_experiences += len(experience.played)
        own = dict(experience.episodes.decisions[experience.player])
        own["observations"] = own.pop("seen", own["observations"])
        others = dict(enumerate(map(_plain, experience.others() if self.watches else ()), 1))
        self._waiting.append(replace(experience.episodes, decisions={0: own} | others))
        if sum(len(part.lengths) for part in self._waiting) < self._games_an_update:
            return {}
        episodes = Episodes.join(self._waiting)
        self._waiting = []
        metrics = self._learning().learn(episodes.experience(0), 0)
        if metrics:
            self._frozen = None  # the weights have moved on
            self.updates += 1
        return metrics

    def state_dict(self) -> dict[str, Any]:
        return self._learning().state_dict()

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._learning().load_state_dict(state)
        self._frozen = None

    def _learning(self) -> core.Learner:
        if self._learner is None:
            raise SelfplayError(
                f"{self.name} is frozen, so it cannot train; clone the agent that it came from"
            )
        return self._learner

    def _bare(self) -> Player:
        """The frozen player, without any preprocessing."""
        self._frozen = self._frozen or self._learning().player().using(**self._playing)
        return self._frozen

    def _with_preprocessing(self, player: Player) -> Player:
        return Preprocessing(player, self._preprocess) if self._preprocess else player


def _plain(theirs: Experience) -> dict[str, Any]:
    """Without notes, which differ from one opponent to the next."""
    columns = theirs.episodes.decisions[theirs.player]
    return {name: column for name, column in columns.items() if name not in theirs.notes}


class _Parts(NamedTuple):
    settings: Any
    learner: core.Learner
    preprocess: Preprocess | None


def _parts(kind: str, task: Task, config: Config, **typical: Any) -> _Parts:
    """Our agent called `kind`, from Regym's `config` and the values that are `typical` there."""
    config = dict(config)
    preprocess = None
    seen_task = task.core
    for key in ("state_preprocess_fn", "state_preprocessing_fn"):
        if preprocess is None and callable(config.get(key)):
            preprocess = config.pop(key)
            shape = preprocessed(preprocess, task.example()).shape[1:]
            seen_task = Seen(task.core, preprocess, shape)
    settings = registry.build("agent", core.Agent, kind, config)  # type: ignore[type-abstract]
    settings = explicit_agent(settings.with_defaults(**typical), seen_task).tuned(seen_task)
    setup = core.Setup(seen_task, task.rng.spawn(1)[0], find_device(settings.preferred_device()))
    return _Parts(settings, settings.learner(setup), preprocess)


def build_PPO_Agent(task: Task, config: Config, agent_name: str) -> Agent:
    _, learner, preprocess = _parts("ppo", task, config, horizon=256)
    return Agent._training(learner, agent_name, preprocess, temperature=1.0)


def build_DQN_Agent(task: Task, config: Config, agent_name: str) -> Agent:
    _, learner, preprocess = _parts("dqn", task, config, tau=0.01, epsilon_decay=1000)
    return Agent._training(learner, agent_name, preprocess)


def build_MCTS_Agent(task: Task, config: Config, agent_name: str) -> Agent:
    _, learner, preprocess = _parts("mcts", task, config)
    return Agent._training(learner, agent_name, preprocess)


def build_ExpertIteration_Agent(task: Task, config: Config, agent_name: str) -> Agent:
    typical = {"games_per_iteration": 800, "epochs": 5, "greedy_after": 10}
    search = {"simulations": 50, "exploration": 2}
    settings, learner, preprocess = _parts("exit", task, config, search=search, **typical)
    if preprocess and settings.models_opponents:
        raise SelfplayError("opponent models need state_preprocessing_fn as a name, not a function")
    return Agent._training(
        learner,
        agent_name,
        preprocess,
        games_an_update=settings.games_per_iteration,
        simulations=settings.search.simulations,
    )


def build_NeuralNet_Agent(task: Task, config: Config, agent_name: str) -> Agent:
    """`neural_net` is a torch module, which is copied, or an agent, to play without search."""
    if "neural_net" not in config or config.keys() - {"neural_net", "state_preprocess_fn"}:
        raise SelfplayError(
            f"give neural_net and optionally state_preprocess_fn, not {list(config)}"
        )
    net = config["neural_net"]
    function = config.get("state_preprocess_fn")
    function = function if callable(function) else None
    if isinstance(net, torch.nn.Module):
        return Agent(ModulePlayer(copy.deepcopy(net).cpu().eval(), function), agent_name)
    agent = Agent((net._bare() if isinstance(net, Agent) else load(net)).using(0), agent_name)
    agent._preprocess = function or getattr(net, "_preprocess", None)
    return agent


def load_population_from_path(
    path: Source,
    file_extension: str = "pt",
    sort_fn: Callable[[str], Any] | None = None,
    show_progress: bool = False,
    state_preprocess_fn: Preprocess | None = None,
) -> list[Agent]:
    """The frozen agents in one folder: by `sort_fn` of their paths, or else by episode."""
    folder = Path(path).expanduser()
    if not folder.is_dir():
        raise SelfplayError(f"there is no folder {folder}")
    files = sorted(map(str, folder.glob(f"*.{file_extension.lstrip('.')}")), key=sort_fn or str)
    agents = []
    for file in map(Path, tqdm(files, "Loading agents", disable=not show_progress)):
        player, labels = read_labelled(file)
        agent = Agent(player, labels.get("name", file.stem))
        agent.finished_episodes = labels["episodes"]
        agent.handled_experiences = labels.get("decisions", 0)
        agent._preprocess = state_preprocess_fn
        agents.append(agent)
    return agents if sort_fn else sorted(agents, key=lambda agent: agent.finished_episodes)
