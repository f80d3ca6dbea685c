"""The one argument of each hook. A hook acts by changing it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor, nn

from selfplay.algorithms.common.distributions import Choice, Vector
from selfplay.base.arrays import Array
from selfplay.methods.agent import Setup
from selfplay.networks.network import Network
from selfplay.players.player import Decision, Player, View
from selfplay.rollouts.episodes import Columns, Experience

if TYPE_CHECKING:
    from selfplay.algorithms.extensions.member import Member

TASK = "task"  # the stream of the game's own rewards


@dataclass
class Build:
    """Torch's generator is seeded from the run meanwhile, so modules may choose their weights."""

    member: Member  # its `team` holds only the members before it so far
    setup: Setup
    network: Network  # the actor
    optimiser: Callable[[list[Tensor]], torch.optim.Optimizer]
    #: By stream of rewards: a module from a batch of columns to values [n].
    critics: dict[str, nn.Module] = field(default_factory=dict)


@dataclass
class Step:
    member: Member
    view: View
    decision: Decision
    slots: int  # how many `view.slots` can refer to: one for each seat of each game
    memory: dict[str, Any]  # this extension's own, until these games are over
    #: What another player would do here. One that remembers must be asked at every step.
    ask: Callable[[Player], Decision]
    notes: Columns  # [n, ...] each; they come back in `experience.notes`
    ends: Array  # bool [n]: the seat learns as if its game ended after this action


@dataclass
class Trajectories:
    """Arrays have a row for each row of `experience`; its `episodes` hold every player's."""

    member: Member
    experience: Experience
    following: Array  # the same seat's next row, or -1 at its end
    kept: Array  # bool: the rows to learn from
    values: Array  # by the actor's own value head
    #: By stream. Each gives the column `<stream>_advantages`: by GAE if the stream has a critic,
    #: and otherwise as a discounted sum.
    rewards: dict[str, Array]
    columns: Columns  # at first chain, observations, legal, actions, log_probs and policy
    metrics: dict[str, float]


@dataclass
class Update:
    member: Member
    batch: dict[str, Tensor]  # the columns of one minibatch, with `advantages` and `targets`
    progress: float  # from 0 to 1 over the budget, for schedules
    policy: Choice | Vector
    ratio: Tensor  # [n]: each action's probability now, over that when it was played
    #: The loss is the sum of weight x value. PPO's are policy, value, entropy, barrier and anchor.
    terms: dict[str, tuple[float, Tensor]]
    metrics: dict[str, Tensor]
    rival: Tensor | None = None  # a second loss, whose gradient `combine` sets against the first


@dataclass
class Gradients:
    """Flat, over the weights that both losses reach. Any other weight follows its own loss."""

    member: Member
    task: Tensor
    rival: Tensor
    combined: Tensor  # at first their sum
    metrics: dict[str, Tensor]


@dataclass
class Iteration:
    member: Member  # `member.team` has its peers, and their weights
    experiences: list[Experience]  # by member; one that got no games has no rows
    returns: list[Array]  # by member: one for each seat that it filled in each game
    #: The rows that this member learned from, and the terms of its loss; empty if it did not.
    columns: Columns
    terms: list[str]
    metrics: dict[str, float]
