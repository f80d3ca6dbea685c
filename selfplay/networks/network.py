"""A body, and the outputs on top of it."""

from __future__ import annotations

import copy
import math
from typing import Literal

import torch
from torch import Tensor, nn

from selfplay.base.arrays import Array, Generator
from selfplay.base.errors import SelfplayError
from selfplay.base.settings import Settings
from selfplay.networks.bodies import AnyBody, StandardBody
from selfplay.networks.layers import Dense, Gather, Past, Recurrent, Stack, dense_layers


class Layout(Settings):
    """Everything but the weights that it takes to build a network again."""

    body: AnyBody
    observation: tuple[int, ...]
    actions: int
    # policy: logits and values. bounded: the same, through tanh. q, dueling: action values.
    head: Literal["policy", "bounded", "q", "dueling"] = "policy"
    values: int = 1  # the observer's own, then those of the seats after it
    value_scale: float = 1.0
    models_opponent: bool = False


class Network(nn.Module):
    def __init__(self, layout: Layout) -> None:
        """The weights are left for `initialise` or `load_state_dict` to set."""
        super().__init__()
        self.layout, body = layout, layout.body
        #: The standard settings; around a user's body, they add nothing.
        self.settings = settings = (
            body if isinstance(body, StandardBody) else StandardBody(body="none")
        )
        with torch.random.fork_rng(devices=[]):
            self.body, features = self._body()
            self.hidden = Stack(dense_layers(features, settings.hidden))
            shared = self.hidden.width(features)
            self.actor = Stack(settings.layers(settings.actor, (shared,)))
            self.critic = Stack(settings.layers(settings.critic, (shared,)))
        norm, self.apart = settings.body in ("residual", "conv"), bool(self.actor or self.critic)
        outputs = layout.actions + (0 if self.apart else layout.values)
        self.head = Dense(self.actor.width(shared), outputs, norm)
        if self.apart:
            self.head_of_critic = Dense(self.critic.width(shared), layout.values, norm)
        if layout.models_opponent:
            self.modeller = Stack(dense_layers(features, settings.modeller))
            self.head_of_modeller = Dense(self.modeller.width(features), layout.actions, norm)
        self.memory = 0  # the numbers that one seat carries through one game
        for layer in self.modules():
            if isinstance(layer, Recurrent):
                layer.columns = slice(self.memory, self.memory + layer.cell.hidden_size)
                self.memory = layer.columns.stop
        self.eval()

    def _body(self) -> tuple[Stack, int]:
        body, shape = self.layout.body, self.layout.observation
        if isinstance(body, StandardBody):
            return (stack := body.build(shape)), stack.width(math.prod(shape))
        stack = Stack([nn.Unflatten(1, shape), body.build(shape)]).eval()
        features = stack(torch.zeros(2, math.prod(shape)), Past())
        if not (isinstance(features, Tensor) and features.dim() == 2 and len(features) == 2):
            got = tuple(features.shape) if isinstance(features, Tensor) else type(features).__name__
            raise SelfplayError(
                f"{type(body).__name__} must turn a batch of shape {(2, *shape)} into one of "
                f"shape (2, features), but gave {got}"
            )
        return stack, features.shape[1]

    @torch.no_grad()
    def initialise(self, rng: Generator) -> Network:
        for name, layer in self.named_modules():
            # Small outputs start the policy near uniform and the blocks near the identity.
            gain = 0.01 if name.startswith("head") else 0.3 if "outer" in name else 2**0.5
            gain = 0.8 if isinstance(layer, Gather) else gain  # its input is already a square
            for weight in layer.parameters(recurse=False):
                spread = gain / weight[0].numel() ** 0.5 if weight.dim() > 1 else 0.0
                weight.copy_(torch.from_numpy(rng.normal(0, spread, weight.shape)))
        if not isinstance(self.layout.body, StandardBody):  # it chooses its own first weights
            with torch.random.fork_rng(devices=[]):
                torch.default_generator.manual_seed(int(rng.integers(2**63)))
                self.body = self._body()[0]
        return self

    @property
    def device(self) -> torch.device:
        return self.head.weight.device

    def frozen(self) -> Network:
        """A copy that later updates leave alone."""
        twin = copy.deepcopy(self).requires_grad_(False)
        twin.zero_grad()
        return twin

    def forward(self, observations: Tensor, chain: Array | None = None) -> tuple[Tensor, Tensor]:
        """Logits or action values [n, actions], and values [n, values], in the game's units.

        With memory it needs `chain` [n]: rows that share a number are one seat's game, in order.
        """
        return self._outputs(observations, Past(chain=chain))

    @torch.inference_mode()
    def infer(self, observations: Array, memory: Array | None = None) -> tuple[Array, Array]:
        """`forward` for one step of play; it updates `memory` [n, self.memory] in place."""
        seen = torch.from_numpy(observations).to(self.device)
        logits, values = self._outputs(seen, Past(memory=memory))
        return logits.cpu().numpy(), values.cpu().numpy()

    def opponent_logits(self, observations: Tensor) -> Tensor:
        """[n, actions]: what an opponent is expected to play, from what that opponent sees."""
        features = self.modeller(self.body(observations, Past()), Past())
        logits: Tensor = self.head_of_modeller(features)
        return logits

    def _outputs(self, observations: Tensor, past: Past) -> tuple[Tensor, Tensor]:
        layout = self.layout
        features = self.hidden(self.body(observations, past), past)
        if self.apart:
            logits = self.head(self.actor(features, past)).float()
            values = self.head_of_critic(self.critic(features, past)).float()
        else:
            logits, values = self.head(features).float().split([layout.actions, layout.values], 1)
        if layout.head == "dueling":
            logits = values + logits - logits.mean(1, keepdim=True)
        if layout.head in ("q", "dueling"):
            logits = logits * layout.value_scale
        return logits, (values.tanh() if layout.head == "bounded" else values) * layout.value_scale


def log_policy(logits: Tensor, legal: Tensor, axis: int = 1) -> Tensor:
    """Log-probabilities over legal actions. The rest are very low but finite, so 0 x log is 0."""
    return torch.log_softmax(torch.where(legal, logits, -1e30), axis)
