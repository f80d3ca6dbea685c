"""Whether a command may resume a stored run, and the settings with which that run goes on."""

from dataclasses import replace
from typing import Any

from selfplay.base import registry
from selfplay.base.errors import SelfplayError
from selfplay.base.settings import flatten
from selfplay.methods.agent import Agent
from selfplay.methods.legacy.implied import IMPLYING, LITERAL, implied_by
from selfplay.methods.legacy.networks import is_older_reading
from selfplay.rules.task import Task
from selfplay.training.method import Method
from selfplay.training.options import Options
from selfplay.training.plan import Plan

#: The options that are part of what a run is. The rest may change when it resumes.
LASTING_OPTIONS = {"seed", "init", "init_menagerie", "restore", "rebuild"}


def resumed(plan: Plan, manifest: dict[str, Any]) -> Plan:
    """`plan` with the settings that the stored run began with; refuses if the two disagree."""
    begun = manifest["given"]
    stored = manifest["resolved"]
    with registry.reading_a_file():  # refuses code that the manifest names and the user did not
        changes = _changes(plan, begun, stored)
        if changes:
            raise SelfplayError(
                f"cannot resume {plan.folder} with changed settings: {'; '.join(changes)}. Change "
                "them back, or start a new run in another folder (--init keeps the weights)"
            )
        agents = {
            name: _stored_agent(agent, stored["agents"][name], plan.task)
            for name, agent in plan.agents.items()
        }
        scheme = _like(plan.scheme, stored["scheme"])
        scheme.tuned(plan.task)  # for its checks alone

    given = plan.given
    if _version(begun) == IMPLYING:  # so that the command that began it resumes it every time
        given = given | {"version": IMPLYING, "agent": begun["agent"], "scheme": begun["scheme"]}
    return replace(plan, label=manifest["label"], agents=agents, scheme=scheme, given=given)


def _version(given: dict[str, Any]) -> int:
    return int(given.get("version", IMPLYING))


def _changes(plan: Plan, begun: dict[str, Any], stored: dict[str, Any]) -> list[str]:
    """How `plan` differs from what a run was given when it began."""
    if begun["names"] != plan.given["names"]:
        return _differences(begun["names"], plan.given["names"])
    changes = _differences(_game_and_options(plan, begun), _game_and_options(plan, plan.given))
    if all(begun[part] == plan.given[part] for part in ("agent", "scheme")):
        return changes

    before = _method_in_full(plan, begun, _version(begun))
    of_method = _differences(before, _method_in_full(plan, plan.given, LITERAL))
    if of_method and _version(begun) == IMPLYING:  # the command may be as old as the run
        now = _method_in_full(plan, plan.given, IMPLYING)
        in_use = flatten({"scheme": _like(plan.scheme, stored["scheme"]).model_dump(mode="json")})
        for key in before.keys() & now.keys():
            asks_for_what_it_has = key in in_use and in_use[key] == now[key]
            if asks_for_what_it_has or is_older_reading(key, before[key], now[key]):
                now[key] = before[key]
        of_method = _differences(before, now)
    return changes + of_method


def _differences(before: dict[str, Any], now: dict[str, Any]) -> list[str]:
    return [
        f"{key} was {before.get(key, 'not set')} and is now {now.get(key, 'not set')}"
        for key in before | now
        if before.get(key) != now.get(key)
    ]


def _game_and_options(plan: Plan, given: dict[str, Any]) -> dict[str, Any]:
    game = flatten({"game": plan.task.defaults | given["game"]})
    return game | Options.parse(given["options"], "").model_dump(include=LASTING_OPTIONS)


def _method_in_full(plan: Plan, given: dict[str, Any], version: int) -> dict[str, Any]:
    """With the defaults filled in, since spelling out a default is no change."""
    agent = _like(plan.chosen.agent, given["agent"])
    scheme = _like(plan.chosen.scheme, given["scheme"])
    method = Method(agent, scheme)
    if version == IMPLYING:
        method = method.explicit(plan.task)
    return method.in_full(plan.task)


def _stored_agent(current: Agent, values: dict[str, Any], task: Task) -> Agent:
    if "preset" not in values:  # runs of version 1 name none
        values = values | {"preset": implied_by(type(current), values).get("preset")}
    # A setting that is newer than the run keeps its plain default, whatever today's presets say.
    agent = _like(current, _like(current, values).model_dump(mode="json"))
    return agent.tuned(task).model_copy(update={"preset": agent.preset})


def _like(current: registry.S, values: dict[str, Any]) -> registry.S:
    """Stored `values` as settings, with `current`'s own objects for the names that they share."""
    objects = {
        name: value
        for name, value in current
        if isinstance(value, registry.Named) and value == values.get(name)
    }
    return current.parse(values | objects, "")
