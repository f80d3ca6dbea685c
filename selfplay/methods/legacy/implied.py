"""What giving a key chooses besides, in Regym's keys and in settings of version 1.

Settings of version 2 are literal: each has one effect. Those of version 1 are found in experiment
files that name no version, and in runs that were stored without one. Each rule here takes the
values that a user gave, under their own names, and returns the settings that those implied.
"""

from collections.abc import Callable, Mapping
from typing import Any

from pydantic import TypeAdapter

from selfplay.base import registry
from selfplay.base.settings import Settings, merge, nest
from selfplay.methods.agent import Agent
from selfplay.methods.scheme import Scheme
from selfplay.rules.task import Task

IMPLYING = 1  # the version of settings in which a key could imply others
LITERAL = 2

Values = Mapping[str, Any]


def _ppo(given: Values) -> Values:
    return {"preset": "classic"} if given.get("horizon") else {}


def _expert_iteration(given: Values) -> Values:
    implied: dict[str, Any] = {"preset": "classic"} if given.get("epochs") else {}
    about_visits = given.keys() & {"temperature", "greedy_after", "epochs"}
    about_noise = _keys(given, "search") & {"dirichlet_alpha", "dirichlet_strength"}
    guided = TypeAdapter(bool).validate_python(given.get("guided", True))
    if guided and (about_visits or about_noise):
        implied["search"] = {"selection": "puct"}
    return implied


def _dqn(given: Values) -> Values:
    explores_by_epsilon = any(name.startswith("epsilon") for name in given)
    return {"temperature": None} if explores_by_epsilon else {}


def _ltft(given: Values) -> Values:
    """Unlike other kinds of DQN, it explores by temperature even if epsilon is given."""
    without_kind = isinstance(given.get("welfare"), Mapping) and "kind" not in given["welfare"]
    return {"welfare": {"kind": "selfish"}} if without_kind else {}


def _amtft(given: Values) -> Values:
    return {**_dqn(given), **_ltft(given)}


def _sac(given: Values) -> Values:
    return {"final_entropy_target": None} if "entropy_target" in given else {}


def _psro(given: Values) -> Values:
    keys = {"threshold_best_response", "match_outcome_rolling_window_size", "benchmarking_episodes"}
    if not given.get("by_threshold") and not given.keys() & keys:
        return {}
    return {
        "by_threshold": True,
        "payoff_games": given.get("benchmarking_episodes", 10),
        "per_seat": False,
        "fresh": False,
        "responses": 10,
    }


def _pipeline_psro(given: Values) -> Values:
    if not _keys(given, "freeze") & {"unit", "delay", "interval", "minimum", "cap"}:
        return {}
    return {"freeze": {"unit": "steps", "delay": 18_750, "interval": 6_250, "minimum": 25_000}}


def _delta_uniform(given: Values) -> Values:
    by_episodes = given.get("save_every_n_episodes", 1) != 1
    implied: dict[str, Any] = {"save_after_policy_update": False} if by_episodes else {}
    if given.keys() & {"delta", "save_after_policy_update", "save_every_n_episodes"}:
        return implied | {"self_play": 0.0, "mixture": False}  # Regym's keys ask for its method
    return implied


#: By a plug-in's name. A class has the rule of its nearest ancestor that is listed.
RULES: dict[str, Callable[[Values], Values]] = {
    "ppo": _ppo,
    "exit": _expert_iteration,
    "dqn": _dqn,
    "amtft": _amtft,
    "ltft": _ltft,
    "sac": _sac,
    "psro": _psro,
    "pipeline-psro": _pipeline_psro,
    "delta-uniform": _delta_uniform,
}


def implied_by(plugin: type[Settings], given: Values) -> Values:
    """What the values `given` to an agent or a scheme imply, in whatever game."""
    listed = [name for name in _ancestry(plugin) if name in RULES]
    return RULES[listed[0]](given) if listed else {}


def explicit_agent(agent: Agent, task: Task) -> Agent:
    """An agent whose settings are of version 1, with all that they imply spelled out."""
    if "games_per_iteration" in agent.model_fields_set:
        agent = agent.with_defaults(shrink=False)
    return agent.with_defaults(**_implied_in(task, agent))


def explicit_scheme(scheme: Scheme, agent: Agent, task: Task) -> Scheme:
    """The same for a scheme. `agent` is the run's, from which a seat's own agent may start."""
    given = scheme.given()
    implied = dict(implied_by(type(scheme), given))
    if "independent" in _ancestry(type(scheme)):
        for seat, entry in given.get("agents", {}).items():
            settings = nest(entry or {})
            seated = registry.build("agent", Agent, settings.pop("type", agent), settings)
            missing = _not_given(_implied_in(task, seated), seated.given())
            if entry and missing:
                implied = merge(implied, {"agents": {seat: missing}})
    return scheme.with_defaults(**implied)


def _implied_in(task: Task, agent: Agent) -> Values:
    given = agent.given()
    implied = implied_by(type(agent), given)
    body = given.get("network", {}).get("body") if "ppo" in _ancestry(type(agent)) else None
    if body not in ("none", "conv", "cnn"):  # only these have sizes of their own in some game
        return implied
    spec = task.spec
    wide = spec.zero_sum and spec.perfect_information and not spec.controls
    sizes = {"width": 128 if wide else 64, "depth": 2, "channels": 64}
    return merge(implied, {"network": sizes | {"actor": "none", "critic": "none"}})


def _not_given(implied: Values, given: Values) -> Values:
    missing = {}
    for name, value in implied.items():
        if name not in given:
            missing[name] = value
        elif isinstance(value, Mapping):
            missing[name] = _not_given(value, given[name])
    return missing


def _ancestry(plugin: type[Settings]) -> list[str]:
    """The plug-in names of a class and of its ancestors, nearest first."""
    kind: registry.Kind = "agent" if issubclass(plugin, Agent) else "scheme"
    return [registry.name_of(kind, ancestor) for ancestor in plugin.__mro__]


def _keys(given: Values, section: str) -> set[str]:
    values = given.get(section)
    return set(values) if isinstance(values, Mapping) else set()
