"""Regym's `build_` functions, and agents from files."""

import copy
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import torch
from pydantic import PositiveInt
from tqdm import tqdm

from selfplay.base.errors import SelfplayError
from selfplay.base.settings import Settings
from selfplay.networks.network import Network
from selfplay.players.files import read_labelled
from selfplay.players.network import NetworkPlayer
from selfplay.regym.agents import OWNERS, Agent
from selfplay.regym.preprocessing import ModulePlayer, Preprocess
from selfplay.regym.recipes import Recipe
from selfplay.regym.tasks import Task
from selfplay.store.loading import Source, load

Config = Mapping[str, Any]
FUNCTION_KEYS = ("state_preprocess_fn", "state_preprocessing_fn", "pre_processing_fn")


def build(kind: str, task: Task, config: Config, name: str) -> Agent:
    """Our agent called `kind`, from Regym's `config`."""
    functions = [config[key] for key in FUNCTION_KEYS if callable(config.get(key))]
    # Regym's servers get a function of their own, which does the same to a whole batch.
    rest = {k: v for k, v in config.items() if not (k.endswith("_fn") and callable(v))}
    for key in config.keys() - rest.keys() - set(FUNCTION_KEYS):
        if not key.startswith("server_"):
            rest[key] = config[key].__name__
    return Agent._from(Recipe.of(kind, rest), task, name, functions[0] if functions else None)


def build_PPO_Agent(task: Task, config: Config, agent_name: str) -> Agent:
    return build("ppo", task, config, agent_name)


def build_DQN_Agent(task: Task, config: Config, agent_name: str) -> Agent:
    return build("dqn", task, config, agent_name)


def build_MCTS_Agent(task: Task, config: Config, agent_name: str) -> Agent:
    return build("mcts", task, config, agent_name)


def build_ExpertIteration_Agent(task: Task, config: Config, agent_name: str) -> Agent:
    return build("exit", task, config, agent_name)


def build_TabularQ_Agent(task: Task, config: Config, agent_name: str) -> Agent:
    return build("tabular-q", task, config, agent_name)


def build_Reinforce_Agent(task: Task, config: Config, agent_name: str) -> Agent:
    return build("pg", task, config, agent_name)


def build_SAC_Agent(task: Task, config: Config, agent_name: str = "SAC") -> Agent:
    """An `alpha` that is given stays as it is. Without one, it is tuned towards an entropy."""
    fixed = {"alpha_learning_rate": 0.0} if "alpha" in config else {}
    return build("sac", task, {**fixed, **config}, agent_name)


class _A2C(Settings):
    samples_before_update: PositiveInt = 30
    k_steps: PositiveInt = 5
    discount_factor: float = 0.99


def build_A2C_Agent(task: Task, config: Config, agent_name: str) -> Agent:
    """A2C is PPO with one step for each batch, which is never clipped (Huang et al., 2022)."""
    own = _A2C.parse({key: config[key] for key in _A2C.model_fields if key in config}, "")
    as_ppo = {
        "horizon": own.samples_before_update,
        "gae_lambda": 1 - 1 / own.k_steps,  # which looks as far ahead on average
        "discount": own.discount_factor,
        "epochs": 1,
        "batch_size": 1_000_000,
        "normalise_advantages": False,
    }
    rest = {key: value for key, value in config.items() if key not in _A2C.model_fields}
    return build("ppo", task, as_ppo | rest, agent_name)


def build_NeuralNet_Agent(task: Task, config: Config, agent_name: str) -> Agent:
    """`neural_net` is a torch module, which is copied, or an agent, to play without search."""
    if "neural_net" not in config or config.keys() - {"neural_net", *FUNCTION_KEYS}:
        raise SelfplayError(
            f"give neural_net and optionally state_preprocess_fn, not {list(config)}"
        )
    net = config["neural_net"]
    function = next((config[key] for key in FUNCTION_KEYS if callable(config.get(key))), None)
    if isinstance(net, Network) and net in OWNERS:
        game, built_on_function = OWNERS[net]
        temperature = 0.0 if net.layout.head in ("q", "dueling") else 1.0
        agent = Agent(NetworkPlayer(net.frozen(), game, temperature=temperature), agent_name)
    elif isinstance(net, torch.nn.Module):
        return Agent(ModulePlayer(copy.deepcopy(net).cpu().eval(), function), agent_name)
    elif isinstance(net, Agent):
        agent = Agent(net._bare().using(0), agent_name)
        built_on_function = net._built_on_function
        function = function or net.state_preprocess_fn
    else:
        agent = Agent(load(net).using(0), agent_name)
        built_on_function = None
    agent._built_on_function = built_on_function
    agent.state_preprocess_fn = function
    agent._fit_function(task)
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
        agent.updates = labels.get("updates", 0)
        agent.state_preprocess_fn = state_preprocess_fn
        agent._file = file
        agent._saved_recipe = labels.get("recipe")
        agent._built_on_function = labels.get("built_on_function")
        agents.append(agent)
    return agents if sort_fn else sorted(agents, key=lambda agent: agent.finished_episodes)
