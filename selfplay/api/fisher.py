"""The Fisher embedding: a player described by the positions that it reaches."""

import numpy as np
import torch

from selfplay.adapters.make import GameLike, make_task
from selfplay.base.arrays import Array, Generator
from selfplay.base.errors import SelfplayError
from selfplay.networks.network import Network
from selfplay.players.network import NetworkPlayer
from selfplay.rollouts.rollout import rollout
from selfplay.rules.controls import LOG_SPREAD, Controls
from selfplay.store.loading import PlayerLike, load

NOT_THE_ACTOR = ("critic", "head_of_critic", "modeller", "head_of_modeller")


def fisher_embedding(
    target: PlayerLike,
    probe: PlayerLike,
    task: GameLike,
    *,
    batches: int = 20,
    games: int = 16,
    seed: int = 0,
) -> Array:
    """The diagonal of the `probe`'s Fisher information, over what `target` sees in self-play.

    It has a number for each of the probe's actor weights, so only embeddings from one probe can be
    compared. Each of the `batches` has `games` games.
    """
    player = load(target)
    prober = load(probe)
    task = make_task(task)
    if not isinstance(prober, NetworkPlayer) or prober.remembers:
        raise SelfplayError(f"a probe must be one network without memory, unlike {prober.name}")
    if min(batches, games) < 1 or seed < 0:
        raise SelfplayError("batches and games must be 1 or more, and seed 0 or more")
    for each in (player, prober):
        each.check(task)
    rng = np.random.default_rng(seed)
    lineups = np.zeros((games, task.spec.seats), np.int64)
    sums = []
    count = 0
    for _ in range(batches):
        seen = rollout(task, [player], lineups, rng, record=[0]).experience(0)
        observations = seen.observations[seen.played]
        legal = seen.legal[seen.played]
        scores = _scores(prober.network.infer(observations)[0], legal, task.spec.controls, rng)
        sums.append(squared_gradients(prober.network, observations, scores))
        count += len(scores)
    return np.asarray(np.sum(sums, axis=0) / count)


def squared_gradients(network: Network, observations: Array, scores: Array) -> Array:
    """[actor weights]: the sum over rows of the square of each row's own gradient.

    `scores` [n, actions] is the gradient of a row's log-probability at the network's outputs.
    """
    network = network.frozen().cpu().requires_grad_()
    weights = [w for name, w in network.named_parameters() if not name.startswith(NOT_THE_ACTOR)]
    total = torch.zeros(sum(weight.numel() for weight in weights))
    # A row at a time, which any user's body allows. Games repeat rows, and once each will do.
    rows, counts = np.unique(
        np.hstack([observations, scores], dtype="f"), axis=0, return_counts=True
    )
    with torch.enable_grad():
        for row, count in zip(torch.from_numpy(rows), counts.tolist(), strict=True):
            seen, score = row[None].split([observations.shape[1], scores.shape[1]], 1)
            gradients = torch.autograd.grad(
                network(seen)[0], weights, score, materialize_grads=True
            )
            total += count * torch.cat([gradient.flatten() for gradient in gradients]).square()
    return total.numpy()


def _scores(outputs: Array, legal: Array, controls: Controls | None, rng: Generator) -> Array:
    """Draws an action a row, and gives the gradient of its log-probability at `outputs`."""
    controls = controls or Controls(choices=(legal.shape[1],))
    policy = controls.policy(outputs, legal, 1.0)
    actions = controls.sample(policy, rng)
    # For a softmax, the gradient is the one-hot action less the probabilities.
    scores = -policy
    for column, part in zip(actions.T, controls.options, strict=False):
        scores[np.arange(len(scores)), part.start + column.astype(int)] += 1
    # For a Gaussian it is z / spread at the mean, and z^2 - 1 at the log of the spread.
    spreads = np.maximum(policy[:, controls.spreads], 1e-30)
    z = (actions[:, len(controls.choices) :] - policy[:, controls.means]) / spreads
    shift, least, most = LOG_SPREAD
    log_spreads = outputs[:, controls.spreads] + shift
    unclipped = (least < log_spreads) & (log_spreads < most)
    scores[:, controls.means] = z / spreads
    scores[:, controls.spreads] = np.where(unclipped, z**2 - 1, 0)
    return np.asarray(scores * legal)
