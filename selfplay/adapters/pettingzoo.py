"""PettingZoo's environments, AEC and Parallel. A seat is a place in `possible_agents`."""

import copy
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from typing import Any, Self

from selfplay.adapters.environment import Environment, duplicate, layers
from selfplay.base.arrays import Generator
from selfplay.base.errors import SelfplayError, required, unknown
from selfplay.rules.spaces import Coding, Space, mask_in
from selfplay.rules.task import EVERYONE, OVER, TRUNCATED


def load(name: str, /, **settings: Any) -> Any:
    """By its id, with or without the family and the version; the Parallel form if it has one."""
    pettingzoo = required("pettingzoo", "pettingzoo")
    if find_spec("mpe2"):
        required("mpe2", "pettingzoo")  # which registers its games
    ids: dict[str, str] = {}
    for id in pettingzoo.aec_registry:
        short = id.rpartition("/")[2]
        ids |= {form.replace("-v", "_v"): id for form in (id, short, short.partition("-v")[0])}
    key = name.lower().replace("-v", "_v").replace(".", "/")
    if key not in ids:
        raise SelfplayError(unknown("PettingZoo game", name, (k for k in ids if "/" not in k)))
    form = "parallel" if ids[key] in pettingzoo.parallel_registry else "aec"
    return pettingzoo.make(form, ids[key], **settings)


class _PettingZoo(Environment):
    def __init__(self, env: Any) -> None:
        self.env = env
        self.agents = list(env.possible_agents)
        self.cut = False  # whether the time limit, not the rules, ended it for any agent

    def coding(self) -> Coding:
        observations = []
        for seat, agent in enumerate(self.agents):
            space = self.env.observation_space(agent)
            seen = self.observe(seat)[0]
            example = space.sample() if seen is None else seen
            observations.append(Space.observed(space, example))
        actions = [Space.acted(self.env.action_space(agent)) for agent in self.agents]
        return Coding(observations=observations, actions=actions)

    def copy(self, rng: Generator | None = None) -> Self:
        twin = copy.copy(self)
        twin.env = duplicate(self.env, rng)
        return twin

    def _note_ends(self, over: Mapping[str, bool], truncated: Mapping[str, bool]) -> None:
        self.cut = self.cut or any(truncated[agent] and not over[agent] for agent in truncated)


class AEC(_PettingZoo):
    def __init__(self, env: Any) -> None:
        # These only repeat checks that the rollout makes, at several times the cost of a step.
        checks = ("OrderEnforcingWrapper", "AssertOutOfBoundsWrapper", "TerminateIllegalWrapper")
        super().__init__(next(each for each in layers(env) if type(each).__name__ not in checks))

    def reset(self, seed: int) -> None:
        self.env.reset(seed=seed)
        self.cut = False
        self._find_turn()

    def step(self, actions: Sequence[Any]) -> Sequence[float]:
        self.env.step(actions[0])
        rewards = [self.env.rewards.get(agent, 0) for agent in self.agents]  # of this step alone
        self._find_turn()
        return rewards

    def _find_turn(self) -> None:
        env = self.env
        self._note_ends(env.terminations, env.truncations)

        def out(agent: str) -> bool:
            return bool(env.terminations[agent] or env.truncations[agent])

        if all(map(out, env.agents)):  # they stay in the game, for a last look
            self.turn = TRUNCATED if self.cut else OVER
            return
        while out(env.agent_selection):
            env.step(None)
        self.turn = self.agents.index(env.agent_selection)

    def observe(self, seat: int) -> tuple[Any, Any]:
        agent = self.agents[seat]
        if agent not in self.env.agents:
            return None, None
        seen = self.env.observe(agent)
        return seen, mask_in(seen, self.env.infos.get(agent))


class Parallel(_PettingZoo):
    def reset(self, seed: int) -> None:
        self.seen, self.infos = self.env.reset(seed=seed)
        self.turn = EVERYONE
        self.cut = False

    def step(self, actions: Sequence[Any]) -> Sequence[float]:
        chosen = {agent: actions[self.agents.index(agent)] for agent in self.env.agents}
        self.seen, rewards, over, truncated, self.infos = self.env.step(chosen)
        self._note_ends(over, truncated)
        if not self.env.agents:
            self.turn = TRUNCATED if self.cut else OVER
        # An agent whom the rules have put out sees nothing more, and its actions go unused.
        self.seen = {
            a: seen for a, seen in self.seen.items() if self.turn == OVER or not over.get(a)
        }
        return [rewards.get(agent, 0) for agent in self.agents]

    def observe(self, seat: int) -> tuple[Any, Any]:
        agent = self.agents[seat]
        seen = self.seen.get(agent)
        if agent not in self.env.agents:
            return seen, None
        return seen, mask_in(seen, self.infos.get(agent))

    def declared(self) -> dict[str, Any]:
        return {"simultaneous": True}
