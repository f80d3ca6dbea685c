"""What is special at the root: noise before the search, and the choice of a move after it."""

from dataclasses import dataclass

import numpy as np

from selfplay.base.arrays import Array, Generator, normalise, softmax
from selfplay.rules.task import Task
from selfplay.search.lines import lines_of
from selfplay.search.selection import C_VISIT, halving_schedule
from selfplay.search.settings import Search
from selfplay.search.tree import Trees, root_edges


@dataclass(frozen=True)
class Result:
    actions: Array  # [n]: the move that the search settles on
    policy: Array  # [n, actions]: visit shares, or Gumbel's improved policy
    values: Array  # [n, seats]: the value of the root under `policy`
    priors: Array  # [n, actions]
    simulations: Array  # [n]: those made; fewer than asked for if time ran out or a proof came
    lines: Array  # [n]: if asked for, a list of `Line` for each position, best first; else None


@dataclass(frozen=True)
class Roots:
    """The positions to search from, as the evaluator sees them, with any noise."""

    movers: Array  # [n]
    priors: Array  # [n, width]
    values: Array  # [n, seats]
    logits: Array  # [n, width]: the logarithms of `priors`
    noisy_priors: Array  # [n, width]: what UCB1 and PUCT explore by
    gumbel_logits: Array  # [n, width]: what sequential halving ranks by
    schedule: Array  # [simulations, n], from `halving_schedule`; empty without Gumbel selection


@dataclass(frozen=True)
class _Moves:
    """What a search found out about each move at the root. All are [n, width]."""

    visits: Array
    q_values: Array  # for the mover, within -1 and 1; zero where untried
    allowed: Array  # legal, and not ruled out by a proof


def prepare(movers: Array, priors: Array, values: Array, settings: Search, rng: Generator) -> Roots:
    logits = np.log(np.maximum(priors, 1e-30))
    noisy_priors = priors
    gumbel_logits = logits
    schedule = np.zeros((0, len(priors)), np.float32)
    if settings.selection == "gumbel":
        candidates = np.minimum((priors > 0).sum(1), settings.considered)
        schedule = halving_schedule(settings.considered, settings.simulations).take(candidates, 1)
        if settings.noise:
            gumbel_logits = logits + rng.gumbel(size=logits.shape).astype(np.float32)
    elif settings.noise:
        noisy_priors = _with_dirichlet_noise(priors, settings, rng)
    return Roots(movers, priors, values, logits, noisy_priors, gumbel_logits, schedule)


def _with_dirichlet_noise(priors: Array, settings: Search, rng: Generator) -> Array:
    draws = rng.gamma(settings.dirichlet_alpha, size=priors.shape) + 1e-20
    noise = normalise((priors > 0) * draws)
    return (1 - settings.dirichlet_strength) * priors + settings.dirichlet_strength * noise


def conclude(trees: Trees, roots: Roots, settings: Search, task: Task, explain: bool) -> Result:
    """Read the policy, the move and the value off the finished trees."""
    spec = task.spec
    visits, q_by_seat, solved = root_edges(trees, roots.priors.shape[1])
    rows = np.arange(len(visits))
    q_values = q_by_seat[rows, :, roots.movers] / spec.max_return
    allowed = roots.priors > 0
    allowed[~allowed.any(1)] = True  # the closing look at a truncated game
    if settings.solve:
        allowed = _unrefuted(allowed, q_values, solved, spec.win_draw_loss)
    moves = _Moves(visits, q_values, allowed)

    if settings.selection == "gumbel":
        own_values = roots.values[rows, roots.movers] / spec.max_return
        policy, actions = _gumbel_policy(moves, roots, own_values, settings.c_scale)
    else:
        policy, actions = _visit_policy(moves, roots)

    weights = policy * (visits > 0)
    unsearched = weights.sum(1) == 0  # it is truncated, or all that was tried has been refuted
    weights = weights / (weights.sum(1, keepdims=True) + 1e-37)
    values = np.einsum("na,nas->ns", weights, q_by_seat)
    values[unsearched] = roots.values[unsearched]
    if settings.concede and (closing := task.profile.closing_action) is not None:
        # A pass that lets the opponent end the game is a proven loss, so the search would rather
        # ruin its own position. The network knows when nothing is left to gain.
        is_lost = values[rows, roots.movers] < 0
        conceded = is_lost & (roots.priors[:, closing] > 0.5)
        actions[conceded] = closing
        policy[conceded] = np.arange(policy.shape[1]) == closing
    lines = np.empty(len(rows), object)
    if explain:
        for tree in range(len(rows)):
            lines[tree] = lines_of(trees, tree, actions[tree], policy[tree])
    policy = policy[:, : spec.actions]
    priors = roots.priors[:, : spec.actions]
    return Result(actions, policy, values, priors, trees.simulations, lines)


def _visit_policy(moves: _Moves, roots: Roots) -> tuple[Array, Array]:
    """AlphaZero's: each move's share of the visits, and the most visited move."""
    # Values break ties between visit counts, and priors decide where nothing was tried.
    tie_break = 1e-3 * (moves.q_values + roots.priors + 2)
    policy = normalise(moves.allowed * (moves.visits + tie_break))
    return policy, policy.argmax(1)


def _gumbel_policy(
    moves: _Moves, roots: Roots, own_values: Array, c_scale: float
) -> tuple[Array, Array]:
    """Gumbel AlphaZero's: softmax(logits + sigma(completed Q)), and the winner of the halving."""
    weight = (C_VISIT + moves.visits.max(1, keepdims=True)) * c_scale
    sigma = weight * _completed_q_values(moves, roots.priors, own_values)
    policy = softmax(roots.logits + sigma, moves.allowed)
    # The simulations may run out in the middle of a round, so a finalist can be one visit short.
    most_visits = (moves.visits * moves.allowed).max(1, keepdims=True)
    finalists = moves.allowed & (moves.visits >= most_visits - 1)
    return policy, np.where(finalists, roots.gumbel_logits + sigma, -np.inf).argmax(1)


def _completed_q_values(moves: _Moves, priors: Array, own_values: Array) -> Array:
    """An untried move gets the mixed value: the root's estimate [n], blended with tried moves'."""
    tried = moves.visits > 0
    total_visits = moves.visits.sum(1, keepdims=True)
    tried_mean = (normalise(priors * tried + 1e-30) * moves.q_values).sum(1, keepdims=True)
    mixed_value = (own_values[:, None] + total_visits * tried_mean) / (1 + total_visits)
    return np.where(tried, moves.q_values, mixed_value)


def _unrefuted(legal: Array, q_values: Array, solved: Array, win_draw_loss: bool) -> Array:
    """[n, width]: the moves that are left once the proofs are taken into account."""
    best_solved = np.where(solved, q_values, -np.inf).max(1, keepdims=True)
    root_solved = (solved == legal).all(1, keepdims=True)
    refuted = solved & (q_values < best_solved)
    if win_draw_loss:
        root_solved |= best_solved > 0
        refuted |= solved & (q_values < 0)
    return np.asarray(np.where(root_solved, solved & (q_values == best_solved), legal & ~refuted))
