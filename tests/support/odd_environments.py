"""Generated environments, with habits that are odd but that their libraries allow."""

import random
from dataclasses import dataclass

import gymnasium
import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv, ParallelEnv

ACTIONS = {
    "discrete": lambda: spaces.Discrete(3),
    "shifted": lambda: spaces.Discrete(2, start=-1),
    "multi": lambda: spaces.MultiDiscrete([3, 4]),
    "bits": lambda: spaces.MultiBinary(3),
    "dict": lambda: spaces.Dict(a=spaces.Discrete(2), b=spaces.Discrete(3)),
    "half-open": lambda: spaces.Box(0, np.inf, (2,)),
    "far": lambda: spaces.Box(-np.inf, -50, (1,)),
    "point": lambda: spaces.Box(2, 2, (1,)),
    "whole": lambda: spaces.Box(1, 4, (2,), np.int64),
}


@dataclass(frozen=True)
class Habits:
    actions: str = "discrete"
    luck: str = "own"  # or from a global generator: "numpy" or "random"
    mask: str = "flat"  # or "list", "parts" or "none"
    reuses_arrays: bool = False  # one observation, changed in place
    seats: int = 3
    leaves: bool = False  # agents are put out at different times
    cut_apart: bool = False  # and truncated at different times
    blinds: bool = False  # rewards come with the reset
    mask_at_last: bool = False  # the mask is only written when `last` is called

    @staticmethod
    def drawn(seed):
        rng = np.random.default_rng(seed)
        flags = rng.random(5) < 0.5
        return Habits(
            list(ACTIONS)[seed % len(ACTIONS)],
            str(rng.choice(["own", "numpy", "random"])),
            str(rng.choice(["flat", "list", "parts", "none"])),
            bool(flags[0]),
            int(rng.integers(2, 5)),
            *flags[1:].tolist(),
        )


class Odd:
    """What the three kinds share. It raises on any action that its mask or space forbids."""

    seen_space = spaces.Box(0, 9, (2,))

    def __init__(self, habits=Habits()):
        self.habits = habits
        self.acted_space = ACTIONS[habits.actions]()
        self.possible_agents = [f"p{seat}" for seat in range(habits.seats)]
        self.seen = np.zeros(2, np.float32)

    def begin(self, seed):
        self.rng = np.random.default_rng(seed)
        if self.habits.luck == "numpy":
            np.random.seed(seed)  # noqa: NPY002
        self.time = 0
        self.shuffle()

    def draw(self):
        if self.habits.luck == "own":
            return self.rng.random()
        return np.random.rand() if self.habits.luck == "numpy" else random.random()  # noqa: NPY002

    def shuffle(self):
        if not self.habits.reuses_arrays:
            self.seen = self.seen.copy()
        self.seen[:] = self.draw(), self.time % 9
        sizes = {"discrete": [3], "shifted": [2], "multi": [3, 4], "bits": [2] * 3, "dict": [2, 3]}
        self.allowed = []
        for size in sizes.get(self.habits.actions, []) if self.habits.mask != "none" else []:
            self.allowed.append((np.arange(size) != int(self.draw() * size)).astype(np.int8))

    def info(self):
        if not self.allowed:
            return {}
        flat = np.concatenate(self.allowed)
        if self.habits.mask != "parts" or len(self.allowed) == 1:
            return {"action_mask": flat.tolist() if self.habits.mask == "list" else flat}
        if self.habits.actions == "bits":
            return {"action_mask": np.array([part[1] for part in self.allowed], np.int8)}
        if self.habits.actions == "dict":
            return {"action_mask": dict(zip("ab", self.allowed, strict=True))}
        return {"action_mask": tuple(self.allowed)}

    def pay(self, action):
        assert self.acted_space.contains(action), action
        chosen = np.ravel(list(action.values()) if isinstance(action, dict) else action)
        options = chosen - getattr(self.acted_space, "start", 0)
        assert all(part[at] for part, at in zip(self.allowed, options, strict=False)), action
        return float(chosen.sum()) + self.draw()

    def fate(self, seat):
        """Whether the rules, and whether a time limit, put the seat out now."""
        over = self.draw() < 0.15 if self.habits.leaves else self.seen[0] < 0.1
        return bool(over), self.time >= 6 + 2 * seat * self.habits.cut_apart


class OddGym(Odd, gymnasium.Env):
    def __init__(self, habits=Habits()):
        super().__init__(habits)
        del self.possible_agents
        self.observation_space = self.seen_space
        self.action_space = self.acted_space

    def reset(self, *, seed=None, options=None):
        self.begin(seed)
        return self.seen, self.info()

    def step(self, action):
        reward = self.pay(action)
        self.time += 1
        self.shuffle()
        return self.seen, reward, *self.fate(0), self.info()


class WithSeats(Odd):
    def observation_space(self, agent):
        return self.seen_space

    def action_space(self, agent):
        return self.acted_space


class OddParallel(WithSeats, ParallelEnv):
    def reset(self, seed=None, options=None):
        self.begin(seed)
        self.agents = list(self.possible_agents)
        return dict.fromkeys(self.agents, self.seen), dict.fromkeys(self.agents, self.info())

    def step(self, actions):
        rewards = {agent: self.pay(actions[agent]) for agent in self.agents}
        self.time += 1
        self.shuffle()
        fates = {agent: self.fate(int(agent[1])) for agent in self.agents}
        self.agents = [agent for agent in fates if not any(fates[agent])]
        over, cut = ({agent: fate[at] for agent, fate in fates.items()} for at in (0, 1))
        return (
            dict.fromkeys(fates, self.seen),
            rewards,
            over,
            cut,
            dict.fromkeys(fates, self.info()),
        )


class OddAEC(WithSeats, AECEnv):
    def reset(self, seed=None, options=None):
        self.begin(seed)
        self.agents = list(self.possible_agents)
        self.agent_selection = self.agents[0]
        self.rewards = dict.fromkeys(self.agents, -1.0 * self.habits.blinds)
        self._cumulative_rewards = dict(self.rewards)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.tell()

    def tell(self):
        self.infos = {
            agent: {} if self.habits.mask_at_last else self.info() for agent in self.agents
        }

    def last(self, observe=True):
        self.infos[self.agent_selection] = self.info()
        return super().last(observe)

    def observe(self, agent):
        return self.seen

    def step(self, action):
        agent = self.agent_selection
        if self.terminations[agent] or self.truncations[agent]:
            return self._was_dead_step(action)
        self._cumulative_rewards[agent] = 0
        self.rewards = dict.fromkeys(self.agents, 0.25) | {agent: self.pay(action)}
        self._accumulate_rewards()
        self.time += 1
        self.shuffle()
        for each in self.agents:
            self.terminations[each], self.truncations[each] = self.fate(int(each[1]))
        self.tell()
        following = self.agents[self.agents.index(agent) + 1 :] + self.agents
        going = [a for a in following if not (self.terminations[a] or self.truncations[a])]
        self.agent_selection = (going or following)[0]
        self._deads_step_first()


class Board(gymnasium.Env):
    """One step on a random board of any shape; the reward is for naming its first number."""

    action_space = spaces.Discrete(2)

    def __init__(self, shape=(17, 9, 9)):
        self.observation_space = spaces.Box(0, 1, tuple(shape))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.board = self.np_random.integers(2, size=self.observation_space.shape).astype("f")
        return self.board, {}

    def step(self, action):
        return self.board, float(action == self.board.flat[0]), True, False, {}
