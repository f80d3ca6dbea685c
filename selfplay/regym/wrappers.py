"""Regym's frame stacking, as a wrapper round a gym game for several players."""

from collections import deque
from typing import Any

import numpy as np
from gymnasium import spaces

from selfplay.base.errors import SelfplayError


class FrameStack:
    """Observations become [players, stack, ...], oldest first. A reset repeats the first frame."""

    def __init__(self, env: Any, num_stack: int) -> None:
        if num_stack < 1:
            raise SelfplayError(f"num_stack must be 1 or more, got {num_stack}")
        self.env = env
        self.num_stack = num_stack
        self.frames: deque[Any] = deque(maxlen=num_stack)
        players, *shape = self.reset().shape
        self.action_space = env.action_space
        self.observation_space = spaces.Tuple([spaces.Box(-np.inf, np.inf, shape)] * players)

    def __getattr__(self, name: str) -> Any:
        if name == "env" or name.startswith("__"):  # asked of a copy that is still empty
            raise AttributeError(name)
        return getattr(self.env, name)

    def reset(self) -> Any:
        started = self.env.reset()
        with_info = isinstance(started, tuple) and isinstance(started[-1], dict)
        self.frames.extend([np.array(started[0] if with_info else started)] * self.num_stack)
        return np.stack(self.frames, axis=1)

    def step(self, action: Any) -> tuple[Any, ...]:
        seen, *rest = self.env.step(action)
        self.frames.append(np.array(seen))
        return np.stack(self.frames, axis=1), *rest
