"""Makes outside environments, and recognises their library."""

import inspect
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from selfplay.adapters import gym, openspiel, pettingzoo
from selfplay.adapters.environment import Environment, close, duplicate, layers
from selfplay.adapters.global_generators import WithOwnGenerators, seeded
from selfplay.base.errors import SelfplayError, unknown

RUNNING_STATISTICS = ("NormalizeObservation", "NormalizeReward")


@dataclass(frozen=True)
class Maker:
    """Makes as many environments as are needed, here or in a worker."""

    source: Callable[..., Any]
    settings: dict[str, Any]
    wrappers: list[Callable[[Any], Any]]
    env_type: gym.EnvType | None
    max_steps: int | None  # the user's time limit
    global_generators: bool
    other_settings: Sequence[str]  # to suggest, for one that the environment does not take

    def made(self) -> Any:
        """The library's own object."""
        if not self.global_generators:
            return self._wrapped()
        with seeded(0):  # so that all are made alike
            return self._wrapped()

    def __call__(self) -> Environment:
        env = recognise(self.made(), self.env_type)
        return WithOwnGenerators(env) if self.global_generators else env

    def _wrapped(self) -> Any:
        try:
            env = self.source(**self.settings)
        except TypeError as error:
            wrong = re.search(r"unexpected keyword argument '(\w+)'", str(error))
            if not wrong:
                raise
            usual = self.source()
            known = [*inspect.signature(type(layers(usual)[-1])).parameters, *self.other_settings]
            close(usual)
            raise SelfplayError(unknown("setting of the game", wrong[1], known)) from None
        for wrap in self.wrappers:
            env = wrap(env)
        for layer in layers(env):
            _refuse_running_statistics(layer)
            if self.max_steps and _is(layer, "TimeLimit"):
                layer._max_episode_steps = self.max_steps
        return env


def _is(layer: Any, *names: str) -> bool:
    """By name, since gym and Gymnasium each have their own classes."""
    return any(base.__name__ in names for base in type(layer).__mro__)


def _refuse_running_statistics(layer: Any) -> None:
    if _is(layer, *RUNNING_STATISTICS) and vars(layer).get("_update_running_mean", True):
        raise SelfplayError(
            f"{type(layer).__name__} keeps running statistics, which would differ between copies "
            "and never be saved; leave it out, as agents scale their inputs and rewards themselves"
        )


def another(instance: Any) -> Any:
    """An OpenSpiel game holds no state, so it alone can be shared."""
    if hasattr(instance, "new_initial_state"):
        return instance
    try:
        return duplicate(instance)
    except Exception as error:  # copying fails with many kinds of error
        raise SelfplayError(
            f"this {type(instance).__name__} cannot be copied ({error}), and many games run at "
            "once; give its class, or a function that makes one, instead of the instance"
        ) from None


def recognise(env: Any, env_type: gym.EnvType | None = None) -> Environment:
    if isinstance(env, Environment):
        return env
    if hasattr(env, "new_initial_state"):
        return openspiel.OpenSpiel(env)
    if hasattr(env, "possible_agents"):
        return pettingzoo.AEC(env) if hasattr(env, "observe") else pettingzoo.Parallel(env)
    if hasattr(env, "agent_iter"):
        raise SelfplayError("a PettingZoo game needs `possible_agents`, which are its seats")
    if hasattr(env, "num_envs"):
        raise SelfplayError("give one environment, not a vector of them: selfplay batches its own")
    if is_environment(env):
        return gym.Gym(env, env_type)
    raise SelfplayError(
        f"{env!r:.60} is no game: derive from selfplay.Rules or selfplay.Game, or give a "
        "PettingZoo, OpenSpiel, Gymnasium or gym environment"
    )


def is_environment(thing: Any) -> bool:
    like_gym = all(hasattr(thing, name) for name in ("step", "reset", "action_space"))
    return not isinstance(thing, type) and (like_gym or hasattr(thing, "new_initial_state"))
