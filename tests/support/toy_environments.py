"""Tiny outside environments, each with one trait that an adapter has to get right."""

import os
import threading
import time
from pathlib import Path

import gym
import gymnasium
import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv, ParallelEnv


class Target(gymnasium.Env):
    """One step: a cue is shown, and the reward is higher the better the action matches it."""

    observation_space = spaces.Dict(cue=spaces.Discrete(2, start=5), noise=spaces.Box(0, 1, (2,)))

    def __init__(self, actions="box"):
        self.action_space = {
            "box": spaces.Box(10, 20, (2,)),
            "multi": spaces.MultiDiscrete([3, 4], start=[1, 0]),
            "mixed": spaces.Tuple([spaces.Discrete(3), spaces.Box(-1, 1, (1,))]),
            "shifted": spaces.Discrete(3, start=-1),
        }[actions]
        self.wanted = {
            "box": [[12, 18], [18, 15]],
            "multi": [[1, 3], [3, 0]],
            "mixed": [[0, 0.5], [2, -0.5]],
            "shifted": [[-1], [1]],
        }[actions]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.seen = {"cue": 5 + self.np_random.integers(2), "noise": self.np_random.random(2)}
        return self.seen, {}

    def step(self, action):
        assert self.action_space.contains(action)
        miss = np.abs(
            np.hstack(action if np.iterable(action) else [action])
            - self.wanted[self.seen["cue"] - 5]
        )
        return self.seen, -float(miss.sum()), True, False, {}


class Pixels(gymnasium.Env):
    """Name the half of a 32 x 32 colour image that holds a bright square."""

    observation_space, action_space = spaces.Box(0, 255, (32, 32, 3), np.uint8), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        row, column = self.np_random.integers(12, size=2)
        self.half, self.image = self.np_random.integers(2), np.zeros((32, 32, 3), np.uint8)
        self.image[2 * row : 2 * row + 4, 16 * self.half + column :][:, :4] = 255
        return self.image, {}

    def step(self, action):
        return self.image, float(action == self.half), True, False, {}


class OldCounter(gym.Env):
    """gym before 0.26: pays 1 a step, and ends after three by the rules or by a time limit."""

    observation_space, action_space = gym.spaces.Box(0, 9, (1,)), gym.spaces.Discrete(2)

    def __init__(self, cut=False):
        self.cut = cut

    def seed(self, seed):
        self.first = seed % 5

    def reset(self):
        self.steps = 0
        return np.array([self.first], np.float32)

    def step(self, action):
        self.steps += 1
        done = self.steps == 3
        return (
            np.array([self.steps], np.float32),
            1.0,
            done,
            {"TimeLimit.truncated": done and self.cut},
        )


class Dice(gymnasium.Env):
    """Call a coin that is tossed after the call, for +1 or -1; or take a sure 0.5 (action 2)."""

    observation_space, action_space = spaces.Box(0, 1, (1,)), spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.toss = int(self.np_random.integers(2))
        return (
            np.zeros(1, np.float32),
            0.5 if action == 2 else 2.0 * (action == self.toss) - 1,
            True,
            False,
            {},
        )


class Faulty(gymnasium.Env):
    """Five steps. It breaks in the third, once the file `trigger` exists or if there is none."""

    observation_space, action_space = spaces.Box(0, 1, (2,)), spaces.Discrete(2)

    def __init__(self, fault=None, trigger=None, delay=0.0):
        self.fault, self.trigger, self.delay = fault, trigger, delay

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return np.zeros(2, np.float32), {}

    def step(self, action):
        time.sleep(self.delay)
        self.steps += 1
        seen, reward, info = np.zeros(2, np.float32), float(action), {}
        broken = self.steps == 3 and (self.trigger is None or Path(self.trigger).exists())
        match broken and self.fault:
            case "raise":
                raise KeyError("a missing key")
            case "die":
                os._exit(7)
            case "nan":
                seen[0] = np.nan
            case "reward":
                reward = np.nan
            case "shape":
                seen = np.zeros(3)
            case "stuck":
                info["action_mask"] = np.zeros(2, np.int8)
        return seen, reward, self.steps == 5, False, info


class Locked(Faulty):
    """Holds something that cannot be copied."""

    def __init__(self):
        super().__init__()
        self.lock = threading.Lock()


class Reporting(Faulty):
    """Shows its process id and torch's threads."""

    def reset(self, *, seed=None, options=None):
        import torch

        self.steps = 0
        return np.array([os.getpid(), torch.get_num_threads()], np.float32), {}


class Knockout(AECEnv):
    """Three take turns. Action 1 leaves the game for a reward of 1; `b` also sees more."""

    possible_agents = ("a", "b", "c")

    def observation_space(self, agent):
        return spaces.Box(0, 9, (2 if agent == "b" else 1,))

    def action_space(self, agent):
        return spaces.Discrete(3 if agent == "b" else 2)

    def observe(self, agent):
        return np.full(2 if agent == "b" else 1, len(self.agents), np.float32)

    def reset(self, seed=None, options=None):
        self.agents, self.agent_selection, self.moves = list(self.possible_agents), "a", 0
        self.rewards, self._cumulative_rewards = (dict.fromkeys(self.agents, 0) for _ in "ab")
        self.terminations, self.truncations = (dict.fromkeys(self.agents, False) for _ in "ab")
        self.infos = {agent: {} for agent in self.agents}

    def step(self, action):
        agent = self.agent_selection
        if self.terminations[agent] or self.truncations[agent]:
            return self._was_dead_step(action)
        self._clear_rewards()
        self.moves += 1
        self.rewards[agent] = self.terminations[agent] = action == 1
        self.truncations = dict.fromkeys(self.agents, self.moves == 6)
        self.agent_selection = self.agents[(self.agents.index(agent) + 1) % len(self.agents)]
        self._accumulate_rewards()
        self._deads_step_first()


class Dropout(ParallelEnv):
    """Each is paid its action. `early` is out after one step, and `late` after three."""

    possible_agents = ("early", "late")

    def observation_space(self, agent):
        return spaces.Discrete(4)

    def action_space(self, agent):
        return spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        self.agents, self.steps = list(self.possible_agents), 0
        return dict.fromkeys(self.agents, 0), {agent: {} for agent in self.agents}

    def step(self, actions):
        assert list(actions) == self.agents
        self.steps += 1
        over = {agent: agent == "early" or self.steps == 3 for agent in actions}
        self.agents = [agent for agent in actions if not over[agent]]
        nothing = dict.fromkeys(actions, False)
        return dict.fromkeys(actions, self.steps), actions, over, nothing, {a: {} for a in actions}
