"""The rounds of one search: select, expand, back up."""

from collections.abc import Callable

import numpy as np

from selfplay.base.arrays import Array, Generator
from selfplay.rules.table import RuleTable
from selfplay.rules.task import OVER, Task
from selfplay.search import playouts, root
from selfplay.search.leaves import Evaluator, evaluate_leaves, most_edges
from selfplay.search.look_ahead import actions_to_try, with_look_ahead
from selfplay.search.playouts import Playouts
from selfplay.search.selection import Selection, select
from selfplay.search.settings import Search
from selfplay.search.tree import NODES, Backup, Forest, back_up, expand

Stop = Callable[[], bool]

FIRST_NODES = 2**17  # the most room at first: a search against the clock may need far less
FULL_BYTES = 2**29  # a search against the clock ends once its trees are this large
ENVIRONMENT_BYTES = 10_000  # a guess at a copy of an outside one
#: Simulations in one compiled call, during which neither the clock nor Ctrl-C is noticed.
TIMED_STRETCH, STRETCH = 32, 4096


class Simulator:
    """Grows a tree from each of some states. Making one evaluates and expands the roots."""

    def __init__(
        self,
        task: Task,
        states: Array,
        evaluate: Evaluator,
        settings: Search,
        rng: Generator,
        time: int,
    ) -> None:
        spec = task.spec
        self._task = task
        self._rng = rng
        self._max_steps = int(spec.max_steps)
        self._selection = Selection.of(settings, spec.max_return, len(states))
        self._backup = Backup(
            float(settings.discount), settings.solve, spec.win_draw_loss, settings.skip_refuted
        )
        self._most_leaves = len(states) * self._selection.leaves
        self._playouts = evaluate if type(evaluate) is Playouts else None
        self._look_ahead = actions_to_try(task, settings, at_root=False)
        self._evaluate = with_look_ahead(evaluate, self._look_ahead, rng)

        turns = task.turn(states)
        at_root = with_look_ahead(evaluate, actions_to_try(task, settings, at_root=True), rng)
        priors, values = evaluate_leaves(task, states, turns, at_root, rng)
        self.roots = root.prepare(np.maximum(turns, 0), priors, values, settings, rng)

        nodes = min(len(states) * settings.simulations, FIRST_NODES) + 2 * self._most_leaves
        edges = nodes * usual_edges(task) + self._most_leaves * most_edges(spec)
        self.forest = Forest(states, time, spec.seats, nodes, edges)
        live = turns != OVER
        priors = self.roots.noisy_priors[live]
        rewards = np.zeros_like(values)
        expand(self.forest.trees, turns, rewards, priors, values[live], self._max_steps)

    def run(self, stop: Stop | None) -> None:
        """Until every tree is solved or out of simulations, or, after a round at least, `stop`."""
        rules = self._task.table if self._playouts else None
        rounds = max(1, (TIMED_STRETCH if stop else STRETCH) // self._most_leaves)
        most_new_edges = self._most_leaves * most_edges(self._task.spec)
        while True:
            self.forest.reserve(self._most_leaves, most_new_edges)
            complete = self._compiled_rounds(rules, rounds) if rules else self._round()
            if complete or (stop and (stop() or self._is_full())):
                return

    def _is_full(self) -> bool:
        outside = self.forest.trees.used[NODES] * ENVIRONMENT_BYTES if self._task.spec.slow else 0
        return bool(self.forest.bytes_used + outside > FULL_BYTES)

    def _round(self) -> bool:
        """For any task and any evaluator. Gives whether the search is complete."""
        trees, states = self.forest.trees, self.forest.states
        first_new = trees.used[NODES]
        leaves, parents, moves = select(
            trees, self._selection, self.roots.gumbel_logits, self.roots.schedule
        )
        if not len(leaves):
            return True
        if len(parents):
            children = states.take(parents, axis=0)
            rewards, turns = self._task.branch(children, moves, self._rng)
            states[first_new : first_new + len(children)] = children
            live = (turns != OVER).nonzero()[0]
            priors, values = evaluate_leaves(
                self._task, children.take(live, axis=0), turns.take(live), self._evaluate, self._rng
            )
            expand(trees, turns, rewards, priors, values, self._max_steps)
        back_up(trees, leaves, self._backup)
        return False

    def _compiled_rounds(self, rules: RuleTable, rounds: int) -> bool:
        """The same, where both the rules and the evaluator are machine code."""
        assert self._playouts is not None
        return playouts.simulate(
            self.forest.trees,
            self.forest.state_bytes,
            self._selection,
            self.roots.gumbel_logits,
            self.roots.schedule,
            self._backup,
            self._max_steps,
            rules,
            self._look_ahead,
            self._playouts.steps_in(self._task),
            self._playouts.rng,
            rounds,
        )


def usual_edges(task: Task) -> int:
    """A generous guess at a node's edges: good play often keeps more options than random play."""
    guess = max(2 * task.profile.branching, task.spec.chance_outcomes)
    return min(int(guess) + 1, most_edges(task.spec))
