"""Self-play without search, after KLENT (arXiv 2602.10894).

The network gives a policy and action values. Together they give a better policy in closed form,
which plays the games and is the policy's next target. A move costs one network call, not dozens,
so this suits long games, in which a search could afford only a few thousand games.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from pydantic import Field
from torch import Tensor

from selfplay.algorithms.common.final_board import final_board_loss, final_boards
from selfplay.algorithms.common.neural import NeuralAgent, NeuralLearner, mean_metrics
from selfplay.algorithms.common.replay import Replay
from selfplay.algorithms.common.soap import Soap
from selfplay.algorithms.common.symmetries import Symmetries
from selfplay.algorithms.presets import klent as presets
from selfplay.base.arrays import Array, Generator, sample, softmax
from selfplay.base.errors import SelfplayError
from selfplay.methods.agent import Learner, Setup
from selfplay.networks.fused import Fused, describe_path, fastest
from selfplay.networks.network import Network, log_policy
from selfplay.players.player import Decide, Decision, Player, View
from selfplay.players.simple import Exploring
from selfplay.rollouts.episodes import Columns, Experience
from selfplay.rules.task import Task

MARGIN = "margin"  # the game's metric, if it has one, that says how far seat 0 ended ahead


class KLENT(NeuralAgent):
    """A policy that improves by its own action values, without search. For long board games."""

    kl_weight: float = Field(0.1, ge=0, description="holds the improved policy near the old one")
    entropy_weight: float = Field(0.03, gt=0, description="keeps it exploring")
    td_lambda: float = Field(0.9, ge=0, le=1, description="1 learns outcomes; 0, the next value")
    discount: float = Field(1.0, gt=0, le=1)
    margin_weight: float = Field(
        0.5, ge=0, le=1, description="the share of a result that is its margin, if the game has one"
    )
    final_planes: int = Field(0, ge=0, description="also predict these first planes at the end")
    final_board_weight: float = Field(2.0, ge=0)
    value_weight: float = Field(1.0, ge=0)
    opening_moves: int = Field(4, ge=0, description="a game starts with up to this many at random")
    symmetries: bool = True
    games_per_iteration: int = Field(64, ge=1, le=1_000_000)
    batch_size: int = Field(128, ge=1)
    reuse: float = Field(0.4, gt=0, description="how often a sample is trained on, on average")
    window: int = Field(4, ge=1, description="the iterations whose samples are trained on")
    memory: int = Field(200_000, ge=1, description="the most samples kept")
    learning_rate: float = Field(4e-3, gt=0)
    weight_decay: float = Field(0.02, ge=0)

    presets = presets.PRESETS
    plays_by_search = True

    def fit_preset(self, settings: Mapping[str, Any], task: Task) -> Mapping[str, Any]:
        return presets.fitted(settings, task)

    def tuned(self, task: Task) -> Self:
        spec = task.spec
        if not (spec.duel and spec.perfect_information) or spec.controls:
            raise SelfplayError(
                "klent needs turns, no hidden information, two seats and zero-sum rewards, "
                f"unlike {task.name}; use ppo"
            )
        self.refuse_memory("klent needs a network without memory, not a recurrent one")
        return NeuralAgent.tuned(self.with_network(presets.network(spec)), task)

    def learner(self, setup: Setup) -> Learner:
        return KLENTLearner(self, setup)

    def threads(self, games: int, available: int) -> int:
        return max(1, min(available, games // 16))


@dataclass(eq=False)
class ImprovedPolicy(Player):
    """Plays the policy that earns most by the action values, less the two penalties.

    Notes its `value`, from the mover's view.
    """

    agent: KLENT
    network: Network | Fused
    name: str = "improved policy"

    def begin(self, seats: Array, rng: Generator) -> Decide:
        agent, scale = self.agent, self.network.layout.value_scale

        def decide(view: View) -> Decision:
            outputs = self.network.infer_all(view.observations)
            advantages = outputs.advantages.numpy()
            preferences = advantages / scale + agent.kl_weight * outputs.logits.numpy()
            policy = softmax(preferences, view.legal, agent.kl_weight + agent.entropy_weight)
            value = outputs.values.numpy()[:, 0] + (policy * advantages).sum(1)
            return Decision(sample(policy, rng), policy, {"value": value.clip(-scale, scale)})

        return decide


class KLENTLearner(NeuralLearner[KLENT]):
    def __init__(self, agent: KLENT, setup: Setup) -> None:
        spec = setup.task.spec
        super().__init__(
            agent,
            setup,
            head="bounded",
            value_scale=spec.max_return,
            advantages=True,
            final_planes=agent.final_planes,
        )
        self.replay = Replay(agent.memory)
        self.optimiser = Soap(self.network.parameters(), 0.9, agent.weight_decay)
        self.symmetries = Symmetries(spec, spec.symmetries if agent.symmetries else (), self.device)

    def loss(self, batch: Columns) -> tuple[Tensor, dict[str, Tensor]]:
        agent, scale = self.agent, self.spec.max_return
        cells, moves = self.symmetries.draw(len(batch["legal"]), self.rng)
        outputs = self.outputs(self.tensor(batch["observations"]).float().gather(1, cells))
        legal = self.tensor(batch["legal"]).gather(1, moves)
        target_policy = self.tensor(batch["policy"]).float().gather(1, moves)
        played = moves == self.tensor(batch["actions"])[:, None]
        returns = self.tensor(batch["returns"])

        values = outputs.values[:, 0]
        action_values = values.detach() + (outputs.advantages * played).sum(1)
        metrics = {
            "policy_loss": -(target_policy * log_policy(outputs.logits, legal)).sum(1).mean(),
            "value_loss": ((values - returns) / scale).square().mean(),
            "action_value_loss": ((action_values - returns) / scale).square().mean(),
        }
        value_losses = metrics["value_loss"] + metrics["action_value_loss"]
        loss = metrics["policy_loss"] + agent.value_weight * value_losses
        if agent.final_planes:
            final = self.tensor(batch["final"])
            metrics["final_board_loss"] = final_board_loss(outputs.final_board, final, cells)
            loss = loss + agent.final_board_weight * metrics["final_board_loss"]
        return loss, metrics

    def learn(self, experience: Experience, progress: float) -> dict[str, float]:
        agent, replay = self.agent, self.replay
        samples = self._samples(experience)
        replay.add(**samples)
        replay.keep(replay.added - replay.starts[-agent.window :][0])
        updates = []
        for _ in range(math.ceil(agent.reuse * len(samples["legal"]) / agent.batch_size)):
            batch = replay.take(replay.newest(len(replay), agent.batch_size, self.rng))
            loss, metrics = self.loss(batch)
            self.descend(loss, self.rate(progress))
            updates.append(metrics)
        return mean_metrics(updates)

    def _samples(self, experience: Experience) -> Columns:
        rows = experience.played
        samples = {
            "observations": experience.observations[rows].astype(np.float16),
            "legal": experience.legal[rows],
            "policy": experience.policy[rows].astype(np.float16),
            "actions": experience.actions[rows],
            "returns": self._returns(experience)[rows],
        }
        if self.agent.final_planes:
            samples["final"] = final_boards(experience)
        return samples

    def _returns(self, experience: Experience) -> Array:
        """[rows]: TD(λ) targets for the actions that were played, from the mover's view."""
        agent = self.agent
        following, rewards = experience.links(experience.game)
        rewards = rewards[:, 0]  # this and what follows are from seat 0's view
        if MARGIN in experience.episodes.metrics and agent.margin_weight:
            margins = experience.episodes.metrics[MARGIN]
            spread = np.sqrt(np.nanmean(margins**2)) + 1e-9
            paid = self.spec.max_return * np.tanh(np.nan_to_num(margins) / spread)
            mixed = rewards + agent.margin_weight * (paid[experience.game] - rewards)
            rewards = np.where(following < 0, mixed, rewards).astype(np.float32)
        sign = np.where(experience.seat == 0, 1, -1).astype(np.float32)
        values = sign * experience.notes["value"]
        # What follows a random move says nothing about the policy's own play.
        td_lambda = np.where(experience.notes["explored"], 0.0, agent.td_lambda)
        returns = experience.lambda_returns(values, following, rewards, agent.discount, td_lambda)
        return np.asarray(sign * returns)

    def actor(self, progress: float) -> Player:
        network = fastest(self.network, eight_bits=self.agent.precision == "auto")
        return Exploring(ImprovedPolicy(self.agent, network), 0.0, (0, self.agent.opening_moves))

    def inference_path(self) -> str | None:
        return describe_path(self.network, eight_bits=self.agent.precision == "auto")

    def parts(self) -> dict[str, Any]:
        return super().parts() | {"replay": self.replay}
