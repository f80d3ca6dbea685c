"""PPO's learner with the hooks put in. Plain PPO never comes here."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from selfplay.algorithms.common.distributions import Choice, Vector, distribution
from selfplay.algorithms.extensions.contexts import TASK, Build, Gradients, Trajectories, Update
from selfplay.algorithms.ppo.agent import PPO, PPOLearner, total
from selfplay.base.arrays import Array
from selfplay.methods.agent import Setup, check_finite
from selfplay.rollouts.episodes import Columns, Experience

CHUNK = 8192  # the most rows that a critic values at once


class Member(PPOLearner):
    """One network of a team, which is often a team of one."""

    def __init__(self, agent: PPO, setup: Setup, team: Sequence["Member"]) -> None:
        super().__init__(agent, setup)
        self.team, self.index, self.archived = team, len(team), setup.archived
        staged = sorted(agent.extensions, key=lambda extension: extension.stage)
        self.extensions = [extension.model_copy() for extension in staged]
        build = Build(self, setup, self.network, agent.new_optimiser)
        with torch.random.fork_rng(devices=[]):
            # From a copy, so that an extension which changes nothing leaves the run as it was.
            torch.default_generator.manual_seed(int(copy.deepcopy(self.rng).integers(2**63)))
            for extension in self.extensions:
                extension._state = {}
                extension.build(build)
        self.network, self.critics = build.network, nn.ModuleDict(build.critics)
        held = [v for e in self.extensions for v in e.state.values() if isinstance(v, nn.Module)]
        modules = nn.ModuleList([self.network, self.critics, *held]).to(self.device)
        self.weights: list[Tensor] = [w for w in modules.parameters() if w.requires_grad]
        self.optimiser = build.optimiser(self.weights)
        self.restart_copies()
        # Of the latest call to `learn`:
        self.columns: Columns = {}
        self.terms: list[str] = []
        self._metrics: dict[str, float] = {}

    def policy(self, observations: Tensor, legal: Tensor, chain: Array | None) -> Choice | Vector:
        """The actor's policy now. `chain` is needed only by a recurrent body."""
        return distribution(self.forward(observations, chain)[0], legal, self.spec.controls)

    def parts(self) -> dict[str, Any]:
        return super().parts() | {"critics": self.critics}

    def state_dict(self) -> dict[str, Any]:
        states = [
            {k: v.state_dict() if isinstance(v, nn.Module) else v for k, v in each.state.items()}
            for each in self.extensions
        ]
        return super().state_dict() | {"extensions": states}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        for extension, saved in zip(self.extensions, state["extensions"], strict=True):
            for key, value in saved.items():
                if isinstance(module := extension.state.get(key), nn.Module):
                    module.load_state_dict(value)
                elif isinstance(value, Tensor):
                    extension.state[key] = value.to(self.device, copy=True)
                else:
                    extension.state[key] = copy.deepcopy(value)

    def learn(self, experience: Experience, progress: float) -> dict[str, float]:
        self.columns, self.terms, self._metrics = {}, [], {}
        metrics = super().learn(experience, progress) if len(experience.played) else {}
        return metrics and metrics | self._metrics

    def _columns(self, experience: Experience) -> Columns:
        following, rewards = experience.transitions()
        kept, ended = ~experience.closing, experience.notes["ended"]
        kept[following[ended & (following >= 0)]] = False  # every later row is `ended` too
        following[ended] = -1
        columns = self._decisions(experience) | {"policy": experience.policy}
        seen = Trajectories(
            self, experience, following, kept, experience.notes["value"], {TASK: rewards},
            columns, self._metrics,
        )  # fmt: skip
        for extension in self.extensions:
            extension.transform(seen)
        columns = seen.columns | self._estimate_streams(seen)
        return {name: column[seen.kept] for name, column in columns.items()}

    def _estimate_streams(self, seen: Trajectories) -> Columns:
        experience, following, discount = seen.experience, seen.following, self.agent.discount
        columns = self._estimates(experience, seen.values, following, seen.rewards[TASK])
        for stream, rewards in seen.rewards.items():
            if stream in self.critics:
                values = self._appraise(stream, seen.columns)
                estimates = self._estimates(experience, values, following, rewards)
                columns |= {f"{stream}_{name}": column for name, column in estimates.items()}
                columns[f"{stream}_values"] = values
            elif stream != TASK:
                nothing = np.zeros_like(rewards)
                sums = experience.lambda_returns(nothing, following, rewards, discount, 1.0)
                columns[f"{stream}_advantages"] = sums * self.agent.reward_scale

        # Against whole returns: a TD(λ) target would flatter the critic that it is made from.
        returns = experience.lambda_returns(seen.values, following, seen.rewards[TASK], discount, 1)
        judged = {"explained_variance": seen.values}
        if TASK in self.critics:  # the actor's own head goes on learning beside it, for search
            columns["advantages"] = columns.pop(f"{TASK}_advantages")
            judged = {"explained_variance": columns[f"{TASK}_values"]}
            judged["explained_variance_alone"] = seen.values
        for name, values in judged.items():
            seen.metrics[name] = explained_variance(returns[seen.kept], values[seen.kept])
        return columns

    def _value(self, stream: str, batch: dict[str, Tensor]) -> Tensor:
        values: Tensor = self.critics[stream](batch) / self.agent.reward_scale
        return values

    @torch.no_grad()
    def _appraise(self, stream: str, columns: Columns) -> Array:
        chunks = (
            {name: self.tensor(column[start : start + CHUNK]) for name, column in columns.items()}
            for start in range(0, len(columns["chain"]), CHUNK)
        )
        return torch.cat([self._value(stream, chunk) for chunk in chunks]).cpu().numpy()

    def _distinct(self, columns: Columns) -> Tensor | None:
        self.columns, observations = dict(columns), columns["observations"]
        distinct = super()._distinct(columns)
        columns["observations"] = observations  # critics and hooks still read them
        return distinct

    def _update(
        self, batch: dict[str, Tensor], seen: Tensor, chain: Array, progress: float
    ) -> dict[str, Tensor]:
        update = Update(self, batch, progress, *self._loss(batch, seen, chain, progress))
        for stream in self.critics:
            error = self.value_loss(self._value(stream, batch), batch, f"{stream}_")
            update.terms[f"{stream}_value"] = self.agent.value_weight, error
            update.metrics[f"{stream}_value_loss"] = error
        for extension in self.extensions:
            extension.loss(update)
        self.terms = list(update.terms)

        for weight, gradient in zip(self.weights, self._gradients(update), strict=True):
            weight.grad = None if gradient is None else gradient.contiguous()
        if self.agent.gradient_clip:
            nn.utils.clip_grad_norm_(self.weights, self.agent.gradient_clip)
        for group in self.optimiser.param_groups:
            group["lr"] = self.rate(progress)
        self.optimiser.step()
        return update.metrics

    def _gradients(self, update: Update) -> list[Tensor | None]:
        def of(loss: Tensor, again: bool) -> list[Any]:
            check_finite(loss)
            return [*torch.autograd.grad(loss, self.weights, retain_graph=again, allow_unused=True)]

        task = of(total(update.terms), again=update.rival is not None)
        if update.rival is None:
            return task
        rival = of(update.rival, again=False)
        gradients = [b if a is None else a for a, b in zip(task, rival, strict=True)]
        shared = [at for at, a in enumerate(task) if a is not None and rival[at] is not None]
        if shared:
            first, second = (torch.cat([g[at].flatten() for at in shared]) for g in (task, rival))
            both = Gradients(self, first, second, first + second, update.metrics)
            for extension in self.extensions:
                extension.combine(both)
            pieces = torch.split(both.combined, [task[at].numel() for at in shared])
            for at, piece in zip(shared, pieces, strict=True):
                gradients[at] = piece.view_as(task[at])
        return gradients


def explained_variance(returns: Array, values: Array) -> float:
    """1 for a perfect critic, 0 for a constant one, and never under -1. 0 if nothing varies."""
    spread = float(returns.var()) if len(returns) else 0.0
    return max(-1.0, 1 - float((returns - values).var()) / spread) if spread > 1e-12 else 0.0
