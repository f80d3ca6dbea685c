"""The facts that a game declares about itself."""

import math
from dataclasses import dataclass, field

import numpy as np

from selfplay.base.arrays import Array
from selfplay.rules.controls import Controls
from selfplay.rules.teams import Partition, checked_partition


@dataclass(frozen=True, eq=False)
class Symmetry:
    """The same position seen another way: `flat_observation[cells]` and `policy[actions]`."""

    cells: Array
    actions: Array


class _ReleasedHints:
    """Members of `Spec` that programs written for the first release may read.

    Nothing in selfplay uses them. They guess from `max_steps`, which is often a mere safety cap;
    `Task.profile` measures a game instead.
    """

    observation: tuple[int, ...]
    max_steps: int
    seats: int
    chance_outcomes: int
    simultaneous: bool
    seeded: bool
    usual_steps: float | None

    @property
    def length(self) -> int:
        return int(min(self.max_steps, self.usual_steps or math.inf) / 2)

    @property
    def long(self) -> bool:
        return self.length > 30

    @property
    def lucky(self) -> bool:
        return self.seeded or self.chance_outcomes > 0

    @property
    def large_board(self) -> bool:
        return len(self.observation) == 3 and min(self.observation[1:]) > 4

    @property
    def image(self) -> bool:
        return self.large_board and math.prod(self.observation[1:]) > 400

    @property
    def env_type(self) -> str:
        if self.seats == 1:
            return "single-agent"
        return "multiagent-simultaneous" if self.simultaneous else "multiagent-sequential"


@dataclass(frozen=True)
class Spec(_ReleasedHints):
    """What a game declares. Defaults follow from this and from `Task.profile`, never a name."""

    observation: tuple[int, ...]  # a board is (planes, rows, columns)
    actions: int
    max_steps: int  # decisions, after which a game is truncated
    seats: int = 2
    chance_outcomes: int = 0
    simultaneous: bool = False
    hidden_information: bool = False
    zero_sum: bool = True
    win_draw_loss: bool = True  # the only rewards are +1, 0 or -1, at the end
    max_return: float = 1.0
    roles: bool = False  # seats call for different strategies, so populations are kept per seat
    symmetries: tuple[Symmetry, ...] = field(default=(), compare=False)  # without the identity
    version: int = 1  # raised when rules or observations change, which retires stored players
    tree_limit: int = 1_000_000  # the most histories that exact best responses will list
    # Set by adapters:
    controls: Controls | None = None  # if an action is a vector; `actions` is then its outputs
    seeded: bool = False  # the luck is the environment's own, and the first move is its seed
    copyable: bool = True
    slow: bool = False  # stepped in Python, one game at a time
    usual_steps: float | None = None  # read only by the released hint `length`
    #: The seats that win and lose together, as in ((0, 2), (1, 3)). By default they are measured.
    teams: Partition = ()

    def __post_init__(self) -> None:
        """Sizes are often computed with numpy, whose numbers a stored file cannot hold."""
        for name, value in vars(self).items():
            if isinstance(value, np.generic):
                object.__setattr__(self, name, value.item())
        sizes = np.atleast_1d(self.observation)
        object.__setattr__(self, "observation", tuple(int(size) for size in sizes))
        object.__setattr__(self, "teams", checked_partition(self.teams or (), self.seats))

    @property
    def inputs(self) -> int:
        """The size of a flattened observation."""
        return math.prod(self.observation)

    @property
    def has_chance(self) -> bool:
        """Whether luck takes part: as chance moves, or inside an outside environment."""
        return self.seeded or self.chance_outcomes > 0

    @property
    def perfect_information(self) -> bool:
        return not (self.hidden_information or self.simultaneous)

    @property
    def needs_mixing(self) -> bool:
        """Whether an opponent can exploit any pure strategy, as in poker."""
        return self.zero_sum and not self.perfect_information

    @property
    def duel(self) -> bool:
        """Two seats, zero-sum: each one's value is the other's, negated."""
        return self.seats == 2 and self.zero_sum
