"""Makes a task from a library's name for a game, a function that makes one, or an instance."""

from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import fields, replace
from functools import partial
from typing import Any, Literal

import numpy as np
from pydantic import Field, field_validator

from selfplay.adapters import gym, openspiel, pettingzoo
from selfplay.adapters.global_generators import GlobalGeneratorUsed, seeded
from selfplay.adapters.host import Host, blaming
from selfplay.adapters.hosts import check_sendable
from selfplay.adapters.maker import Maker, another, is_environment, recognise
from selfplay.adapters.probe import Findings, probe
from selfplay.adapters.task import AdaptedTask
from selfplay.base import registry
from selfplay.base.settings import Settings
from selfplay.rules.coding import Coding
from selfplay.rules.game import Game
from selfplay.rules.task import Spec, Task
from selfplay.rules.teams import Partition

#: Each takes a game's name, and gives a function that makes the game from its settings.
LIBRARIES: dict[str, Callable[[str], Callable[..., Any]]] = {
    "pettingzoo": pettingzoo.maker,
    "openspiel": openspiel.maker,
    "gymnasium": partial(gym.maker, ["gymnasium"]),
    "gym": partial(gym.maker, ["gymnasium", "gym"]),
}
MAX_STEPS = 10_000  # where neither the environment nor the user sets a time limit
TREE_LIMIT = 2000  # histories, where the library states none; each is a copy of the environment
# A longer game's tree is surely too large to list, and finding that out would take seconds.
LISTABLE_LENGTH = 12


class Adapter(Settings):
    """Settings of any outside environment. Other keys go to the environment itself."""

    workers: int | None = Field(None, ge=0, le=256, description="by default one a core, if slow")
    wrappers: tuple[registry.Reference, ...] = Field((), description="innermost first")
    env_type: gym.EnvType | None = Field(None, description="of a gym game; by default recognised")
    max_steps: int | None = Field(None, ge=1, le=10_000_000, description="a time limit")
    zero_sum: bool | None = None
    win_draw_loss: bool | None = None
    max_return: float | None = Field(None, gt=0)
    hidden_information: bool | None = None
    roles: bool | None = None
    teams: Partition | None = Field(
        None, description="such as [[0, 2], [1, 3]]; by default measured"
    )
    seeded: bool | None = Field(None, description="whether it has luck of its own")
    global_generators: bool | None = Field(
        None, description="whether that luck is drawn from np.random or random"
    )
    planes: Literal["first", "last"] | None = Field(
        None, description="which end of an observation's shape they are; by default guessed"
    )
    env: dict[str, Any] = Field({}, description="the environment's, where names clash with these")

    @classmethod
    def spelled(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        own = {
            key.lower(): value for key, value in given.items() if key.lower() in cls.model_fields
        }
        rest = {key: value for key, value in given.items() if key.lower() not in own}
        if rest:
            own["env"] = rest | own.get("env", {})
        return own

    @field_validator("wrappers", mode="before")
    @classmethod
    def _one_or_more(cls, given: Any) -> Any:
        return given if isinstance(given, list | tuple) else [given]


def adapt(
    source: Any, name: str | None, given: Mapping[str, Any], kind: type[AdaptedTask] = AdaptedTask
) -> Game | Task:
    """Without a `name`, the task takes that of the environment's class.

    A function may turn out to make a game of our own kind, which needs no adapting.
    """
    settings = Adapter.parse(given, "game")
    make = Maker(
        source=partial(another, source) if is_environment(source) else source,
        settings=settings.env,
        wrappers=[each.target or registry.imported(each, "wrapper") for each in settings.wrappers],
        env_type=settings.env_type,
        max_steps=settings.max_steps,
        global_generators=bool(settings.global_generators),
        other_settings=[*Adapter.model_fields, "frame_stack"],
    )
    with blaming(name or "the environment", lambda: "as it was made"), seeded(0):
        made = make.made()
        if isinstance(made, Game | Task):
            return made
        with closing(recognise(made, settings.env_type)) as first:
            first.reset(0)
            coding = _with_planes(first.coding(), settings.planes)
            known = first.declared()
    if isinstance(first, gym.Gym):
        make = replace(make, env_type=first.env_type)
    if isinstance(first, openspiel.OpenSpiel):
        family = f"openspiel:{first.kind.short_name}"
        name = name or f"openspiel:{made}"
    else:
        family = registry.path_of(getattr(made, "unwrapped", made))
        name = name or family
    known |= settings.model_dump(include={field.name for field in fields(Spec)}, exclude_none=True)
    known.setdefault("max_steps", MAX_STEPS)

    assumed = _assuming_nothing(coding, known)
    try:
        findings = _probed(Host(name, make, coding, assumed), known, settings, first.probing_steps)
    except GlobalGeneratorUsed:
        if settings.global_generators is not None or kind is not AdaptedTask:
            raise
        make = replace(make, global_generators=True)
        findings = _probed(Host(name, make, coding, assumed), known, settings, first.probing_steps)

    host = Host(name, make, coding, _completed(assumed, coding, findings))
    task = kind(host, _stored(settings), settings.workers)
    task.family = family
    task.profile = findings.profile
    task.replays = findings.replays
    task.guessed = frozenset(findings.spec) - set(known)
    return task


def _with_planes(coding: Coding, planes: str | None) -> Coding:
    if planes is None:
        return coding
    observations = [space.with_planes(last=planes == "last") for space in coding.observations]
    return Coding(observations=observations, actions=coding.actions)


def _probed(host: Host, known: dict[str, Any], settings: Adapter, steps: int) -> Findings:
    # Where workers were asked for, an environment that crashes must not take this process along.
    if settings.workers:
        check_sendable(host)
    with closing(AdaptedTask(host, {}, 1 if settings.workers else 0)) as task:
        return probe(task, known, steps)


def _stored(settings: Adapter) -> dict[str, Any]:
    """As plain values. Of an object that has none, only its description is kept."""

    def plain(value: Any) -> Any:
        return value.tolist() if isinstance(value, np.generic | np.ndarray) else repr(value)

    return dict(
        settings.model_dump(mode="json", exclude_unset=True, exclude={"workers"}, fallback=plain)
    )


def _assuming_nothing(coding: Coding, known: Mapping[str, Any]) -> Spec:
    """A spec under which any environment can be probed."""
    return Spec(
        observation=coding.shape,
        actions=coding.outputs,
        max_steps=known["max_steps"],
        seats=len(coding.actions),
        chance_outcomes=known.get("chance_outcomes", 0),
        simultaneous=known.get("simultaneous", False),
        zero_sum=False,
        controls=coding.controls,
        seeded=True,
        slow=True,
    )


def _completed(trial: Spec, coding: Coding, findings: Findings) -> Spec:
    usual = replace(trial, roles=not coding.alike, tree_limit=TREE_LIMIT)
    spec = replace(usual, **findings.spec)
    listable = spec.copyable and not spec.seeded and not spec.controls
    if listable and findings.profile.length <= LISTABLE_LENGTH:
        return spec
    return replace(spec, tree_limit=0)
