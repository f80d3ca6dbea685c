"""Makes a task from a library's name for a game, a function that makes one, or an instance."""

import inspect
import re
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass, fields, replace
from functools import partial
from os import cpu_count
from typing import Any

from pydantic import Field, field_validator

from selfplay.adapters import gym, openspiel, pettingzoo
from selfplay.adapters.environment import Environment, duplicate, layers
from selfplay.adapters.host import Host, blaming
from selfplay.adapters.probe import Findings, probe
from selfplay.adapters.task import AdaptedTask
from selfplay.adapters.workers import pack
from selfplay.base import registry
from selfplay.base.errors import SelfplayError, unknown
from selfplay.base.settings import Settings
from selfplay.rules.game import Game
from selfplay.rules.spaces import Coding
from selfplay.rules.task import Spec, Task

LIBRARIES: dict[str, Callable[..., Any]] = {
    "pettingzoo": pettingzoo.load,
    "openspiel": openspiel.load,
    "gymnasium": partial(gym.load, ["gymnasium"]),
    "gym": partial(gym.load, ["gymnasium", "gym"]),
}
SLOW = 300e-6  # seconds a step, from which workers repay their messages
MOST_DEFAULT_WORKERS = 8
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
    seeded: bool | None = Field(None, description="whether it has luck of its own")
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


@dataclass(frozen=True)
class _Maker:
    """Makes as many environments as are needed, here or in a worker."""

    source: Callable[..., Any]
    settings: dict[str, Any]
    wrappers: list[Callable[[Any], Any]]
    env_type: gym.EnvType | None

    def made(self) -> Any:
        try:
            env = self.source(**self.settings)
        except TypeError as error:
            wrong = re.search(r"unexpected keyword argument '(\w+)'", str(error))
            if not wrong:
                raise
            takes = inspect.signature(type(layers(self.source())[-1])).parameters
            known = [*takes, *Adapter.model_fields, "frame_stack"]
            raise SelfplayError(unknown("setting of the game", wrong[1], known)) from None
        for wrap in self.wrappers:
            env = wrap(env)
        return env

    def __call__(self) -> Environment:
        return recognise(self.made(), self.env_type)


def recognise(env: Any, env_type: gym.EnvType | None = None) -> Environment:
    if hasattr(env, "new_initial_state"):
        return openspiel.OpenSpiel(env)
    if hasattr(env, "possible_agents"):
        return pettingzoo.AEC(env) if hasattr(env, "observe") else pettingzoo.Parallel(env)
    if hasattr(env, "num_envs"):
        raise SelfplayError("give one environment, not a vector of them: selfplay batches its own")
    if is_environment(env):
        return gym.Gym(env, env_type)
    raise SelfplayError(
        f"{env!r:.60} is no game: derive from selfplay.Game, or give a PettingZoo, OpenSpiel, "
        "Gymnasium or gym environment"
    )


def is_environment(thing: Any) -> bool:
    like_gym = all(hasattr(thing, name) for name in ("step", "reset", "action_space"))
    return not isinstance(thing, type) and (like_gym or hasattr(thing, "new_initial_state"))


def adapt(source: Any, name: str | None, given: Mapping[str, Any]) -> Game | Task:
    """Without a `name`, the task takes that of the environment's class.

    A function may turn out to make a game of our own kind, which needs no adapting.
    """
    settings = Adapter.parse(given, "game")
    if is_environment(source):
        source = partial(_another, source)
    wrappers = [each.target or registry.imported(each, "wrapper") for each in settings.wrappers]
    make = _Maker(source, settings.env, wrappers, settings.env_type)
    with blaming(name or "the environment", lambda: "as it was made"):
        made = make.made()
        if isinstance(made, Game | Task):
            return made
        first = recognise(made, settings.env_type)
        first.reset(0)
        coding = first.coding()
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

    trial = Host(name, make, coding, _assuming_nothing(coding, known))
    # Where workers were asked for, an environment that crashes must not take this process along.
    trial_workers = _checked_workers(1, trial) if settings.workers else 0
    with closing(AdaptedTask(trial, {}, trial_workers)) as task:
        findings = probe(task, known)

    host = Host(name, make, coding, _completed(trial.spec, coding, findings))
    if settings.workers is None:
        workers = _default_workers(host, findings.seconds_a_step)
    else:
        workers = _checked_workers(settings.workers, host)
    stored = settings.model_dump(
        mode="json", exclude_unset=True, exclude={"workers"}, fallback=repr
    )
    task = AdaptedTask(host, stored, workers)
    task.family = family
    task.profile = findings.profile
    task.guessed = frozenset(findings.spec) - set(known)
    return task


def _another(instance: Any) -> Any:
    """An OpenSpiel game holds no state, so it alone can be shared."""
    return instance if hasattr(instance, "new_initial_state") else duplicate(instance)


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


def _default_workers(host: Host, seconds_a_step: float) -> int:
    cores = min(cpu_count() or 1, MOST_DEFAULT_WORKERS)
    if cores == 1 or seconds_a_step <= SLOW:
        return 0
    try:
        return _checked_workers(cores, host)
    except SelfplayError:
        return 0


def _checked_workers(workers: int, host: Host) -> int:
    try:
        if workers:
            pack(host)  # raises if it cannot be sent
    except Exception as error:  # pickling fails with many kinds of error
        raise SelfplayError(
            f"{host.name} cannot be sent to a worker ({error}); make it in a function that needs "
            "no open file or connection from outside, or set game.workers=0"
        ) from error
    return workers
