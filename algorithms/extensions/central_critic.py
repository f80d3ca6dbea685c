"""A critic that also sees what the other seats saw and did. The actor sees none of it."""

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from selfplay.algorithms.extensions.base import Extension, label
from selfplay.algorithms.extensions.contexts import TASK, Build, Trajectories
from selfplay.base.arrays import Array
from selfplay.base.errors import SelfplayError
from selfplay.rollouts.episodes import Experience
from selfplay.rules.task import Spec, Task


class CentralCritic(Extension):
    """Values a position from every seat's observation and the other seats' actions."""

    width: int = Field(64, ge=1, le=4096)

    takes = ("the critic",)
    watches = True

    def check(self, task: Task) -> None:
        if task.spec.seats < 2:
            raise SelfplayError(f"{label(self)} reads the other seats, and {task.name} has none")

    def build(self, context: Build) -> None:
        context.critics[TASK] = self.critic(context.member.spec)

    def critic(self, spec: Spec) -> nn.Module:
        inputs = spec.inputs + (spec.seats - 1) * (1 + spec.inputs + action_width(spec))
        return Critic(("observations", "others"), inputs, self.width)

    def transform(self, context: Trajectories) -> None:
        member = context.member
        seen = others(context.experience, member.spec)
        if member.network.layout.rescaled_inputs:
            shifts, spreads = member.network.layout.shifts_and_spreads()
            observed = seen[:, :, 1 : 1 + member.spec.inputs]
            observed[:] = (observed - shifts) / spreads * seen[:, :, :1]
        context.columns["others"] = seen


class Critic(nn.Module):
    """An MLP over the named columns of a batch."""

    def __init__(self, columns: tuple[str, ...], inputs: int, width: int) -> None:
        super().__init__()
        self.columns = columns
        hidden = nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU()
        self.layers = nn.Sequential(*hidden, nn.Linear(width, 1), nn.Flatten(0))

    def forward(self, batch: dict[str, Tensor]) -> Tensor:
        values: Tensor = self.layers(torch.cat([batch[c].flatten(1) for c in self.columns], 1))
        return values


def others(experience: Experience, spec: Spec) -> Array:
    """[rows, seats - 1, 1 + inputs + actions]: a 1, an observation and an action for each seat.

    Seats follow on from the row's own. Each shows its latest decision since the row's seat last
    decided, which is the same step's where all move at once. A seat with none is all zeros.
    """
    episodes = experience.episodes
    game = experience.game
    seat = experience.seat
    time = experience.time
    # Of every player's decisions, not only the learner's:
    games, seats, times, observations, actions = (
        np.concatenate([columns[name] for columns in episodes.decisions.values()])
        for name in ("game", "seat", "time", "observations", "actions")
    )
    # The index of each decision, or -1: [1 + steps, games, seats]. It begins with a step before
    # the first, in which nobody has decided.
    rows = np.full((times.max() + 2, len(episodes.lengths), spec.seats), -1)
    rows[times + 1, games, seats] = np.arange(len(times))
    steps = np.arange(len(rows))[:, None, None]
    latest = np.maximum.accumulate(np.where(rows >= 0, steps, 0))  # each seat's last step so far

    around = (seat[:, None] + np.arange(1, spec.seats)) % spec.seats
    when = latest[time[:, None] + 1, game[:, None], around]
    present = when > latest[time, game, seat][:, None]
    theirs = rows[when, game[:, None], around]
    table = np.hstack([np.ones((len(times), 1)), observations, coded(actions, spec)], dtype="f")
    return np.asarray(table[theirs] * present[:, :, None])


def action_width(spec: Spec) -> int:
    return spec.actions - (spec.controls.reals if spec.controls else 0)  # less the spreads


def coded(actions: Array, spec: Spec) -> Array:
    """Each choice one-hot, then any reals."""
    choices = spec.controls.choices if spec.controls else (spec.actions,)
    actions = actions.reshape(len(actions), -1)
    hot = [actions[:, [at]] == np.arange(options) for at, options in enumerate(choices)]
    return np.hstack([*hot, actions[:, len(choices) :].clip(-1, 1)], dtype=np.float32)
