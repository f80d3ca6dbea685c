"""One decision of a player as a pure function of tensors, which is what an exporter can trace."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import torch
from torch import Tensor, nn
from torch.nn import functional

from selfplay.networks.layers import Gather, Past, Patches, Recurrent, Stack
from selfplay.networks.network import Network
from selfplay.players.histories import LEAST_REACH
from selfplay.players.network import NetworkPlayer
from selfplay.rules.controls import LOG_SPREAD, Controls

NEVER = math.log(LEAST_REACH)
Step = tuple[Tensor, Tensor, Tensor]  # policy [n, actions], value [n], memory [n, width]


class NetworkStep(nn.Module):
    def __init__(self, player: NetworkPlayer) -> None:
        super().__init__()
        self.network = _traceable(player.network)
        self.width = player.network.memory
        self.temperature = player.describe()["temperature"]
        self.controls = player.game.controls if player.game else None

    def forward(self, observation: Tensor, legal: Tensor, memory: Tensor) -> Step:
        past = _Tensors(before=memory)
        logits, values, *_ = self.network.outputs(observation.flatten(1), past)
        value = values[:, 0]
        if self.network.layout.head in ("q", "dueling"):
            value = torch.where(legal, logits, -1e30).amax(1)
        if self.controls:
            policy = _vector_policy(self.controls, logits, legal, self.temperature)
        else:
            policy = _softmax(logits, legal, self.temperature)
        return policy, value, torch.cat(past.after, 1) if past.after else memory


class RandomStep(nn.Module):
    width = 0

    def forward(self, observation: Tensor, legal: Tensor, memory: Tensor) -> Step:
        options = legal.float().sum(1)
        return legal.float() / options[:, None], torch.zeros_like(options), memory


class MixtureStep(nn.Module):
    """Weights each member by how likely it was to have made the seat's moves so far.

    The memory holds the logarithm of that for each member and each action that could come next,
    then the members' own memories. So zeros start a game, whatever the previous action is.
    """

    def __init__(self, members: list[NetworkStep | RandomStep], weights: Tensor, actions: int):
        super().__init__()
        self.members = nn.ModuleList(members)
        self.actions = actions
        self.log_weights = nn.Buffer(weights.log().clamp(min=3 * NEVER))  # [seats, members]
        self.follows = bool(((weights > 0).sum(1) > 1).any())  # not if it has one member a seat
        self.reach_width = len(members) * actions if self.follows else 0
        self.widths = [member.width for member in members]
        self.width = self.reach_width + sum(self.widths)

    def forward(
        self,
        observation: Tensor,
        legal: Tensor,
        memory: Tensor,
        seat: Tensor,
        previous_action: Tensor | None = None,
    ) -> Step:
        steps = []
        at = self.reach_width
        for member, width in zip(self.members, self.widths, strict=True):
            steps.append(member(observation, legal, memory[:, at : at + width]))
            at += width
        policies = torch.stack([policy for policy, _, _ in steps], 1)  # [n, members, actions]
        values = torch.stack([value for _, value, _ in steps], 1)
        kept = [own for (_, _, own), width in zip(steps, self.widths, strict=True) if width]
        log_shares = self.log_weights[seat]
        if previous_action is not None:
            by_action = torch.unflatten(memory[:, : self.reach_width], 1, (-1, self.actions))
            chosen = previous_action[:, None, None] == torch.arange(self.actions)
            log_reach = (by_action * chosen).sum(2)
            kept.insert(0, (log_reach[:, :, None] + policies.log()).clamp(min=NEVER).flatten(1))
            log_shares = log_shares + log_reach
        shares = log_shares.softmax(1)
        policy = (shares[:, :, None] * policies).sum(1)
        return policy, (shares * values).sum(1), torch.cat(kept, 1) if kept else memory


class Model(nn.Module):
    """A step without the memory that it has no use for."""

    def __init__(self, step: NetworkStep | MixtureStep) -> None:
        super().__init__()
        self.step = step

    def forward(self, inputs: dict[str, Tensor]) -> tuple[Tensor, ...]:
        nothing = {"memory": inputs["legal"][:, :0].float()}
        outputs: Step = self.step(**nothing | inputs)
        return outputs if self.step.width else outputs[:2]


def _softmax(logits: Tensor, legal: Tensor, temperature: float) -> Tensor:
    """As `arrays.softmax` does it."""
    logits = torch.where(legal, logits, -1e30)
    if temperature == 0:
        return (logits.argmax(1, keepdim=True) == torch.arange(logits.shape[1])).float()
    gaps = (logits - logits.amax(1, keepdim=True)) / temperature
    odds = gaps.clamp(min=-60).exp() * legal
    return odds / odds.sum(1, keepdim=True)


def _vector_policy(
    controls: Controls, outputs: Tensor, legal: Tensor, temperature: float
) -> Tensor:
    """As `Controls.policy` does it."""
    parts = [_softmax(outputs[:, part], legal[:, part], temperature) for part in controls.options]
    if controls.reals:
        shift, least, most = LOG_SPREAD
        spreads = temperature * (outputs[:, controls.spreads] + shift).clamp(least, most).exp()
        parts += [outputs[:, controls.means], spreads]
    return torch.cat(parts, 1) * legal


@dataclass(frozen=True, kw_only=True)
class _Tensors(Past):
    before: Tensor
    after: list[Tensor] = field(default_factory=list)  # layers run in the order of their columns


class _Recalling(Recurrent):
    """`Recurrent`, with its memory in tensors and not in an array that it overwrites."""

    def __init__(self, layer: Recurrent) -> None:
        nn.Module.__init__(self)
        self.cell = layer.cell
        self.columns = layer.columns

    def forward(self, x: Tensor, past: Past) -> Tensor:
        assert isinstance(past, _Tensors)
        past.after.append(self.cell(x, past.before[:, self.columns]))
        return x + past.after[-1]


class _Squaring(nn.Module):
    """`Patches` or `Gather`, without the short cuts that fix the batch size or work in place."""

    def __init__(self, layer: Patches | Gather) -> None:
        super().__init__()
        self.layer = layer

    def forward(self, x: Tensor) -> Tensor:
        layer = self.layer
        if isinstance(layer, Patches):
            x = torch.unflatten(x[:, layer.cells], 1, (layer.count, layer.in_features))
        x = functional.linear(x, layer.weight, layer.bias).relu().square()
        return x if isinstance(layer, Patches) else x.flatten(1)


class AfterstateModel(nn.Module):
    """The caller has the rules, so it tries the moves, and this rates the positions after them."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = _traceable(network)

    def forward(self, inputs: dict[str, Tensor]) -> tuple[Tensor, ...]:
        afterstates = inputs["afterstate"].flatten(1)
        values = self.network.outputs(afterstates, _Tensors(before=afterstates[:, :0])).values
        return (values.gather(1, inputs["next"][:, None])[:, 0],)


def _traceable(network: Network) -> Network:
    copy = network.frozen().cpu()
    for stack in [each for each in copy.modules() if isinstance(each, Stack)]:
        for at, layer in enumerate(list(stack)):
            if isinstance(layer, Recurrent):
                stack[at] = _Recalling(layer)
            elif isinstance(layer, Patches | Gather):
                stack[at] = _Squaring(layer)
    return copy
