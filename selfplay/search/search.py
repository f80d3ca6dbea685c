"""One simulation, for all games at once: select, step the task, evaluate, back up."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np
from pydantic import Field

from selfplay.base.arrays import Array, Generator, normalise, put, softmax
from selfplay.base.errors import SelfplayError
from selfplay.base.settings import Settings
from selfplay.rules.task import CHANCE, Spec, Task
from selfplay.search import tree

MAX_SIMULATIONS = 1_000_000
TREE_BYTES = 256 * 2**20  # larger batches are searched a part at a time
LONG_GAME = 50  # steps of random play, beyond which early wins are too rare to be learnt
ENVIRONMENT_BYTES = 10_000  # a guess at a copy of an outside one

#: (task, states [n], seats to move [n]) -> priors [n, actions], zero only for illegal moves, and
#: values [n, seats].
Evaluator = Callable[[Task, Array, Array], tuple[Array, Array]]


class Search(Settings):
    simulations: int = Field(100, ge=1, le=MAX_SIMULATIONS)
    selection: Literal["ucb1", "puct", "gumbel"] = Field(
        "puct", description="gumbel is sequential halving at the root, and PUCT below it"
    )
    exploration: float = Field(1.5, ge=0, description="c of UCB1 and PUCT")
    first_play: float = Field(0.1, description="PUCT rates an untried move this far below its node")
    discount: float = Field(0.995, gt=0, le=1, description="below 1 prefers quick wins")
    solve: bool = Field(True, description="prove wins, draws and losses in the tree")
    look_ahead: bool | None = Field(
        None, description="try every move of a new node for a win; by default in long games"
    )
    noise: bool = Field(False, description="Gumbel or Dirichlet noise at the root")
    dirichlet_alpha: float = Field(1.0, gt=0)
    dirichlet_strength: float = Field(0.25, ge=0, le=1)
    considered: int = Field(16, ge=1, le=256, description="root moves that Gumbel starts with")
    sharpness: float = Field(0.25, gt=0, description="Gumbel's weight of values against logits")


@dataclass(frozen=True)
class Result:
    actions: Array  # [n]: the move that the search settles on
    policy: Array  # [n, actions]: visit shares, or Gumbel's improved policy
    values: Array  # [n, seats]: the value of the root under `policy`
    priors: Array  # [n, actions]


def check_searchable(task: Task) -> None:
    """Search sees the whole state, so with hidden information it would cheat."""
    spec = task.spec
    if spec.controls or not spec.copyable:
        why = "actions that are vectors" if spec.controls else "states that cannot be copied"
        raise SelfplayError(f"search cannot work with {why}, as in {task.name}; use ppo")
    if not spec.perfect_information:
        why = "simultaneous moves" if spec.simultaneous else "hidden information"
        guessed = task.coding and not (spec.simultaneous or task.name.startswith("openspiel:"))
        raise SelfplayError(
            f"search needs turns and no hidden information, but {task.name} has {why}; "
            "use a network alone, such as a ppo or dqn agent"
            + " (or, if every seat sees all there is, set game.hidden_information=false)"
            * bool(guessed)
        )


def search(
    task: Task, states: Array, evaluate: Evaluator, settings: Search, rng: Generator
) -> Result:
    """Search from each of `states`, in all of which a seat is to move."""
    spec = task.spec
    edge_bytes = tree.EDGE.itemsize + 4 * spec.seats
    state_bytes = states[:1].nbytes + spec.slow * ENVIRONMENT_BYTES
    node_bytes = tree.NODE.itemsize + 8 * spec.seats + state_bytes + _width(spec) * edge_bytes
    tree_bytes = (settings.simulations + 1) * node_bytes
    if tree_bytes > 8 * TREE_BYTES:
        most = 8 * TREE_BYTES // node_bytes - 1
        raise SelfplayError(f"one search tree for {task.name} holds at most {most:,} simulations")
    shares = np.array_split(
        states, min(math.ceil(len(states) * tree_bytes / TREE_BYTES), len(states))
    )
    parts = [_search(task, share, evaluate, settings, rng) for share in shares]
    return Result(*(np.concatenate(columns) for columns in zip(*parts, strict=True)))


def _looks_ahead(task: Task, settings: Search) -> bool:
    spec = task.spec
    if not spec.win_draw_loss:
        return False
    if settings.look_ahead is not None:
        return settings.look_ahead
    return settings.solve and not spec.slow and task.profile.length > LONG_GAME


def _width(spec: Spec) -> int:
    return max(spec.actions, spec.chance_outcomes)


def _search(
    task: Task, roots: Array, evaluate: Evaluator, settings: Search, rng: Generator
) -> tuple[Array, ...]:
    spec, count, simulations = task.spec, len(roots), settings.simulations
    gumbel = settings.selection == "gumbel"
    rules = tree.Rules(
        ("ucb1", "puct", "gumbel").index(settings.selection),
        float(settings.exploration),
        float(settings.first_play),
        float(settings.discount),
        float(spec.max_return),
        float(settings.sharpness),
        settings.solve,
        spec.win_draw_loss,
    )
    trees = tree.Trees.allocate(count, simulations + 1, _width(spec), spec.seats)
    pool = np.empty(((simulations + 1) * count, *roots.shape[1:]), roots.dtype)  # node, then tree
    pool[:count] = roots

    if _looks_ahead(task, settings):
        evaluate = _decisive(evaluate, rng)
    turns = task.turn(roots)
    priors, values = _leaves(task, roots, turns, evaluate, rng)
    legal, logits = priors > 0, np.log(np.maximum(priors, 1e-30))
    lead, noisy = logits, priors
    if settings.noise and gumbel:
        lead = logits + rng.gumbel(size=logits.shape).astype(np.float32)
    elif settings.noise:
        noise = normalise(legal * (rng.gamma(settings.dirichlet_alpha, size=legal.shape) + 1e-20))
        noisy = (1 - settings.dirichlet_strength) * priors + settings.dirichlet_strength * noise
    tree.expand(trees, rules, 0, np.arange(count), turns, np.zeros_like(values), (noisy, values))
    considered = np.minimum(legal.sum(1), settings.considered)
    quotas = _halving(settings.considered, simulations if gumbel else 1)[:, considered].copy()

    for new in range(1, simulations + 1):
        rows, parents, moves = tree.select(trees, rules, new, lead, quotas[(new - 1) * gumbel])
        if len(rows):
            states = pool.take(parents * count + rows, axis=0)
            paid, after = task.branch(states, moves.reshape(-1, 1), rng)
            if pool.ndim == 2:
                put(pool, new * count + rows, states)
            else:  # objects or records, which compiled code does not take
                pool[new * count + rows] = states
            leaves = _leaves(task, states, after, evaluate, rng)
            tree.expand(trees, rules, new, rows, after, paid, leaves)

    visits, means, exact = tree.root_edges(trees, priors.shape[1])
    movers = np.arange(count), np.maximum(turns, 0)
    own, tried = means[movers[0], :, movers[1]] / spec.max_return, visits > 0
    legal[~legal.any(1)] = True  # a closing look at a finished game
    allowed = _worth_playing(legal, own, exact & settings.solve, spec)
    if gumbel:
        # An untried move is worth a blend of the root's own estimate and the tried moves' values.
        spent = visits.sum(1, keepdims=True)
        average = (normalise(priors * tried + 1e-30) * own).sum(1, keepdims=True)
        blend = (values[movers][:, None] / spec.max_return + spent * average) / (1 + spent)
        weight = (50 + visits.max(1, keepdims=True)) * settings.sharpness
        bonus = weight * np.where(tried, own, blend)
        policy = softmax(logits + bonus, allowed)
        finalists = allowed & (visits >= (visits * allowed).max(1, keepdims=True) - 1)
        actions = np.where(finalists, lead + bonus, -np.inf).argmax(1)
    else:
        # Values break ties between visit counts, and priors decide where nothing was tried.
        policy = normalise(allowed * (visits + 1e-3 * (own * tried + priors + 2)))
        actions = policy.argmax(1)
    weights = policy * tried
    values = np.einsum("na,nas->ns", weights / (weights.sum(1, keepdims=True) + 1e-37), means)
    return actions, policy[:, : spec.actions], values, priors[:, : spec.actions]


def _leaves(
    task: Task, states: Array, turns: Array, evaluate: Evaluator, rng: Generator
) -> tuple[Array, Array]:
    """Priors [n, width] and values [n, seats]. A chance node is valued by one sampled outcome."""
    spec = task.spec
    if not spec.chance_outcomes and turns.min() >= 0:
        return evaluate(task, states, turns)
    priors = np.zeros((len(states), _width(spec)), np.float32)
    values = np.zeros((len(states), spec.seats), np.float32)
    dice = np.flatnonzero(turns == CHANCE)
    if len(dice):
        odds = task.chance(states[dice])
        states, turns = states.copy(), turns.copy()
        task.settle(states, turns, values, rng, branch=True)
    if len(live := np.flatnonzero(turns >= 0)):
        policy, worth = evaluate(task, states.take(live, axis=0), turns[live])
        put(priors, live, policy)
        put(values, live, worth + values.take(live, axis=0))
    if len(dice):
        priors[dice] = 0
        put(priors, dice, odds)
    return priors, values


def _decisive(evaluate: Evaluator, rng: Generator) -> Evaluator:
    """`evaluate`, but a position that can be won at once is worth that, whatever the priors say.

    In a long game early endings are too rare to be learnt: the priors never try such a move, so
    self-play never meets one, and learns to walk into them.
    """

    def checked(task: Task, states: Array, turns: Array) -> tuple[Array, Array]:
        priors, values = evaluate(task, states, turns)
        rows, moves = np.divmod(np.flatnonzero(priors > 0), priors.shape[1])
        paid, _ = task.branch(states.take(rows, axis=0), moves[:, None], rng)
        if len(wins := np.flatnonzero(paid[np.arange(len(rows)), turns[rows]] > 0)):
            priors, values = priors.copy(), values.copy()  # they may lie in a cache
            priors[rows[wins], moves[wins]] = 100
            priors[rows[wins]], values[rows[wins]] = normalise(priors[rows[wins]]), paid[wins]
        return priors, values

    return checked


def _worth_playing(legal: Array, own: Array, exact: Array, spec: Spec) -> Array:
    """[n, actions]: the moves left once proofs have had their say."""
    best = np.where(exact, own, -np.inf).max(1, keepdims=True)
    settled = (exact == legal).all(1, keepdims=True) | (spec.win_draw_loss & (best > 0))
    beaten = exact & ((own < best) | (spec.win_draw_loss & (own < 0)))
    return np.asarray(np.where(settled, exact & (own == best), legal & ~beaten))


@cache
def _halving(considered: int, simulations: int) -> Array:
    """[simulations, considered + 1]: the visits of the root edge whose turn it is.

    Column m is for a root with m candidates. Each phase gets an equal share of the simulations,
    visits its candidates in rounds and passes the better half on.
    """
    quotas = np.zeros((simulations, considered + 1), np.float32)
    for candidates in range(1, considered + 1):
        phases, left = max(1, math.ceil(math.log2(candidates))), candidates
        rounds: list[int] = []
        while sum(rounds) < simulations:
            rounds += [left] * max(1, simulations // (phases * left))
            left = min(candidates, max(2, left // 2))
        quotas[:, candidates] = np.repeat(np.arange(len(rounds)), rounds)[:simulations]
    return quotas
