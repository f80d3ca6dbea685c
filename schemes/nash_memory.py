"""Parallel Nash Memory (Oliehoek et al., 2006), for games whose two roles differ.

Each role has a learner and a population. The run goes in rounds, in each of which both learners
train against the other role's mixture. Most rounds add them to the populations; testing rounds
train resource-bounded best responses, which only measure the mixtures.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import median
from typing import Any, Self

import numpy as np
from pydantic import Field

from selfplay.base.arrays import Array, Generator
from selfplay.base.errors import SelfplayError
from selfplay.evaluation.matches import play
from selfplay.evaluation.nash import solve_zero_sum
from selfplay.evaluation.results import Lineup
from selfplay.methods.scheme import Played, Scheme, share_out
from selfplay.rules.task import Task
from selfplay.schemes.population import enough_games, weights_of
from selfplay.store.loading import Players, is_code
from selfplay.training.context import Context

LONGEST_ROUND = 0.1  # of the budget, so that a small one still has rounds


class NashMemory(Scheme):
    """A population for each role; each new pair responds to the other role's Nash mixture."""

    role_names: tuple[str, str] = Field(("firsts", "seconds"), description="also the learners'")
    first_players: Players = Field([], description="to start seat 0's population with")
    second_players: Players = Field([], description="and seat 1's")
    payoff_matrix_trials: int = Field(25, ge=1, le=1_000_000, description="games for each cell")
    stopping_eps: float = Field(0.001, ge=0)
    max_pnm_iterations: int = Field(100, ge=1, le=1000)
    retraining_prob: float = Field(0.8, ge=0, le=1, description="of starting from an own member")
    num_parallel_envs: int = Field(7, ge=1, le=64, description="opponents in a batch")
    max_n_opponents_to_sample: int = Field(30, ge=1, le=10_000)
    training_steps: int = Field(100, ge=1, description="against each batch, in whole iterations")
    testing_interval: int = Field(10, ge=1)
    exploit_n_rbbrs: int = Field(5, ge=0, le=1000, description="best responses a role, in a test")
    exploit_steps: int = Field(10_000, ge=1)
    exploit_trials: int = Field(50, ge=1, le=1_000_000)
    videos: bool = Field(False, description="film a game of the mixtures at each test")

    trains_responses = True

    def tuned(self, task: Task) -> Self:
        spec = task.spec
        if spec.seats != 2 or not (spec.zero_sum or task.outcomes(task.start(1)) is not None):
            raise SelfplayError(f"nash-memory needs two seats and a winner, unlike {task.name}")
        tuned = self.with_defaults(
            role_names=[f"{side.lower()}s".replace(" ", "_") for side in task.sides]
        )
        if len({name for name in tuned.role_names if name.isidentifier()}) < 2:
            raise SelfplayError("scheme.role_names must be two different plain words")
        if code := [str(source) for source in self.outsiders() if is_code(source)]:
            raise SelfplayError(f"a population is stored, and {code[0]} is code; give a player")
        if spec.slow:
            return tuned
        # A compiled game plays the usual counts in a moment, and they would be mostly noise.
        trials = enough_games(task, 200)
        return tuned.with_defaults(
            payoff_matrix_trials=trials, exploit_trials=trials, training_steps=50_000,
            exploit_steps=200_000, exploit_n_rbbrs=2,
        )  # fmt: skip

    def learners(self) -> Sequence[str]:
        return self.role_names

    def outsiders(self) -> Sequence[str]:
        return list(dict.fromkeys([*self.first_players, *self.second_players]))

    def batches(self) -> int:
        return 2

    def begin(self, context: Context) -> None:
        given = [context.menagerie.outsiders(s) for s in (self.first_players, self.second_players)]
        # A role without players begins with a brief response to an untrained one.
        starts = [
            ids or [context.snapshot(name)]
            for ids, name in zip(given, self.role_names, strict=True)
        ]
        mixtures = [dict.fromkeys(ids, 1 / len(ids)) for ids in starts]
        context.state.update(populations=given, mixtures=mixtures, value=None, values=[], tests=[])
        context.state.update(iteration=0, responses=None)
        if all(given):
            self._solve(context)
            self._bootstrap(context)
        self._new_round(context)

    def lineups(self, context: Context, games: int) -> list[tuple[Lineup, int]]:
        rounds, blocks = context.state["rounds"], list[tuple[Lineup, int]]()
        seats = [seat for seat in (0, 1) if min(rounds[seat]["steps"]) < rounds[seat]["each"]]
        counts = share_out(np.ones(len(seats)), math.ceil(games * len(seats) / 2), context.rng)
        for seat, count in zip(seats, counts.tolist(), strict=True):
            # Batches take turns, or the learner would answer only the last one.
            odds = Counter(rounds[seat]["batches"][np.argmin(rounds[seat]["steps"])])
            parts = share_out(np.array([*odds.values()]), count, context.rng).tolist()
            for id, part in zip(odds, parts, strict=True):
                pair = self.role_names[seat], id
                blocks += [(pair[::-1] if seat else pair, part)] * bool(part)
        return blocks

    def progress(self, context: Context, learner: str) -> float:
        own = context.state["rounds"][self.role_names.index(learner)]
        return float(min(1, np.mean(own["steps"]) / own["each"]))

    def update(self, context: Context, played: Played) -> None:
        state = context.state
        for own, learner in zip(state["rounds"], self.role_names, strict=True):
            own["steps"][np.argmin(own["steps"])] += played.decisions.get(learner, 0)
        overdue = abs(context.progress - state["began"]) >= LONGEST_ROUND
        if overdue or all(min(own["steps"]) >= own["each"] for own in state["rounds"]):
            (self._add if state["responses"] is None else self._test)(context)
            if state["responses"] is None:
                self._bootstrap(context)
            else:
                for learner in self.role_names:
                    context.reset(learner)
            self._new_round(context)

    def result(self, context: Context) -> Sequence[Mapping[str, float]]:
        mixtures: list[dict[str, float]] = context.state["mixtures"]
        return mixtures

    def drawn(self, mixture: Mapping[str, float], rng: Generator) -> list[list[str]]:
        """Batches of opponents: enough for the rarest member to be likely among them."""
        size, rarest = self.num_parallel_envs, min(mixture.values())
        wanted = min(size * math.floor(1 / rarest + 1e-9), self.max_n_opponents_to_sample)
        odds, total = np.fromiter(mixture.values(), float), size * max(1, round(wanted / size))
        picks = rng.permutation(np.repeat(list(mixture), share_out(odds, total, rng)))
        return list(picks.reshape(-1, size).tolist())

    def _new_round(self, context: Context) -> None:
        state, rounds = context.state, []
        for seat in (0, 1):
            batches, each = (
                self.drawn(state["mixtures"][1 - seat], context.rng),
                self.training_steps,
            )
            if state["responses"] is not None:
                each = math.ceil(self.exploit_steps / len(batches))
            rounds.append({"batches": batches, "each": each, "steps": [0] * len(batches)})
        state.update(rounds=rounds, began=context.progress)

    def _bootstrap(self, context: Context) -> None:
        for learner, own in zip(self.role_names, context.state["mixtures"], strict=True):
            member = list(own)[context.rng.choice(len(own), p=list(own.values()))]
            # A supplied player may be a script, or another network.
            ours = member in context.menagerie.ids()
            retrains = context.rng.random() < self.retraining_prob and ours
            context.reset(learner, like=member if retrains else None)

    def _add(self, context: Context) -> None:
        state = context.state
        before, value = state["mixtures"], state["value"]
        state["iteration"] += 1
        for population, learner in zip(state["populations"], self.role_names, strict=True):
            population.append(context.archive(learner, iteration=state["iteration"]))
        payoffs = self._solve(context)
        scores: Sequence[Any] = ("", "")
        if value is not None:
            older = [
                [m.get(id, 0.0) for id in ids[:-1]]
                for m, ids in zip(before, state["populations"], strict=True)
            ]
            scores = newcomers(payoffs, *map(np.array, older))
            if max(abs(score - value) for score in scores) < self.stopping_eps:
                context.finish("neither new player gains on the mixtures")
        if state["iteration"] >= self.max_pnm_iterations:
            context.finish(f"reached {self.max_pnm_iterations} iterations")
        sizes = [len(mixture) for mixture in state["mixtures"]]
        state["values"].append([state["iteration"], state["value"], *scores, *sizes])
        names = [f"{role}_{what}" for what in ("score", "support") for role in self.role_names]
        self._report(context, "values", ["value", *names], 3)
        if self.exploit_n_rbbrs and state["iteration"] % self.testing_interval == 0:
            state["responses"] = [[], []]

    def _solve(self, context: Context) -> Array:
        state, n = context.state, context.state["iteration"]
        firsts, seconds = state["populations"]
        table = context.menagerie.results.by_seat(firsts, seconds, self.payoff_matrix_trials)
        payoffs = table.returns if _by_returns(context.task) else table.winrates
        *weights, state["value"] = solve_zero_sum(payoffs)
        state["mixtures"] = list(map(weights_of, state["populations"], weights))
        context.output(f"payoffs_{n}.npy", payoffs)
        for role, side in zip(self.role_names, weights, strict=True):
            context.output(f"mixture_{role}_{n}.npy", side)
        members = zip(self.role_names, state["mixtures"], strict=True)
        rows = [(role, *member) for role, mixture in members for member in mixture.items()]
        context.output("mixtures.csv", [("role", "player", "weight"), *rows])
        context.log("Training/value", state["value"])
        if (exploitability := context.exploitability(state["mixtures"])) is not None:
            context.log("Benchmarking/table_exploitability", exploitability)
        return payoffs

    def _test(self, context: Context) -> None:
        """Score a pair of best responses, both from the first role's side."""
        state, mixture = context.state, context.player()
        for seat, learner in enumerate(self.role_names):
            match = context.match(mixture, self.exploit_trials, seat, learner)
            score = 1 - match.score if seat else match.score
            state["responses"][seat].append(
                match.returns[seat] if _by_returns(context.task) else score
            )
        if len(state["responses"][0]) < self.exploit_n_rbbrs:
            return
        (firsts, seconds), state["responses"] = state["responses"], None
        bound = max(0.0, max(firsts) - min(seconds)) / 2
        row = [state["value"], median(firsts), median(seconds), bound, *firsts, *seconds]
        state["tests"].append([state["iteration"], *row])
        each = [f"{role}_{at}" for role in self.role_names for at in range(len(firsts))]
        medians = [f"{role}_median" for role in self.role_names]
        self._report(context, "exploit", ["value", *medians, "lower_bound", *each], 3)
        context.log("Benchmarking/exploitability_lower_bound", bound)
        if self.videos:
            rng = np.random.default_rng(state["iteration"])
            (moves,) = play(context.task, [mixture], np.zeros((1, 2), np.int64), rng, 0).games()
            context.output(f"game_{state['iteration']}.gif", (context.task, moves, self.role_names))

    def _report(self, context: Context, name: str, columns: list[str], plotted: int) -> None:
        rows = list(context.state["values" if name == "values" else "tests"])
        context.output(
            f"{name}_iter_{context.state['iteration']}.csv", [["iteration", *columns], *rows]
        )
        lines = {
            column: [(row[0], row[at]) for row in rows if row[at] != ""]
            for at, column in enumerate(columns[:plotted], 1)
        }
        context.output(
            f"{name}.png", {column: points for column, points in lines.items() if points}
        )


def newcomers(payoffs: Array, rows: Array, columns: Array) -> tuple[float, float]:
    """What the last row and the last column score against the other side's older mixture."""
    return float(payoffs[-1, :-1] @ columns), float(rows @ payoffs[:-1, -1])


def _by_returns(task: Task) -> bool:
    """Where stakes vary. Shaped rewards are not zero-sum, and then the winner counts."""
    return task.spec.zero_sum and not task.spec.win_draw_loss
