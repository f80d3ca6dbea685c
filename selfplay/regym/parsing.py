"""Regym's helpers that turn the sections of an experiment file into agents and schemes."""

from collections.abc import Iterable, Mapping
from typing import Any

from selfplay.base import registry
from selfplay.base.errors import SelfplayError
from selfplay.methods.scheme import Scheme
from selfplay.regym import schemes
from selfplay.regym.agents import Agent
from selfplay.regym.builders import build, build_A2C_Agent, build_Reinforce_Agent, build_SAC_Agent
from selfplay.regym.tasks import Task
from selfplay.schemes.delta import DeltaLimitUniform, DeltaUniform

Configs = Mapping[str, Mapping[str, Any] | None]
#: By how a name begins. Any other starts with the name of one of our agents.
BUILDERS: dict[str, Any] = {
    "a2c": build_A2C_Agent,
    "reinforce": build_Reinforce_Agent,
    "sac": build_SAC_Agent,
}


def filter_relevant_configurations(
    experiment_config: Mapping[str, Any], target_configs: Configs, target_key: str
) -> dict[str, Any]:
    """The entries that start with a name in the list `experiment_config[target_key]`."""
    listed = tuple(experiment_config[target_key])
    return {name: config for name, config in target_configs.items() if name.startswith(listed)}


def initialize_agents(task: Task, agent_configurations: Configs) -> list[Agent]:
    return [_agent(task, config or {}, name) for name, config in agent_configurations.items()]


def _agent(task: Task, config: Mapping[str, Any], name: str) -> Agent:
    for prefix, builder in BUILDERS.items():
        if name.lower().startswith(prefix):
            agent: Agent = builder(task, config, name)
            return agent
    return build(registry.canonical("agent", registry.by_prefix("agent", name)), task, config, name)


def initialize_training_schemes(
    training_schemes_configs: Configs | Iterable[str], task: Task | None = None
) -> list[Any]:
    """From settings by name, or from names alone."""
    configs = training_schemes_configs
    entries = configs if isinstance(configs, Mapping) else dict.fromkeys(configs)
    return [_scheme(name, config or {}, task) for name, config in entries.items()]


def _scheme(name: str, config: Mapping[str, Any], task: Task | None) -> Any:
    prefix = registry.by_prefix("scheme", name)
    kind = registry.canonical("scheme", prefix)
    if kind == "naive":
        return schemes.NaiveSelfPlay
    if kind == "psro" and task:
        return schemes.PSRONashResponse(task, **config)
    rule = registry.build("scheme", Scheme, prefix, config) if kind != "psro" else None
    if not isinstance(rule, DeltaUniform):
        raise SelfplayError(f"'{name}' must be naive, a delta scheme, or psro with a task")
    saving = {key: value for key, value in rule.given().items() if key != "delta"}
    if isinstance(rule, DeltaLimitUniform):
        return schemes.DeltaLimitDistributionalSelfPlay(rule.delta, **saving)
    return schemes.DeltaDistributionalSelfPlay(rule.delta, **saving)
