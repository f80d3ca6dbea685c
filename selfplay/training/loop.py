"""The training loop: line-ups, games, learning, the scheme's turn; then measure and save."""

import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict
from typing import Any

import numpy as np
import torch
from numba.core import event

from selfplay.base import remote
from selfplay.base.errors import EnvironmentFailure, SelfplayError
from selfplay.base.pools import Pool
from selfplay.evaluation.ratings import ranking
from selfplay.methods.scheme import Played
from selfplay.networks.devices import torch_threads
from selfplay.store.loading import load, run_of
from selfplay.store.run import Run
from selfplay.store.run_folder import RunFolder, exclusive
from selfplay.training.budget import Budget
from selfplay.training.context import Context
from selfplay.training.iteration import JobRunner, Result
from selfplay.training.measuring import (
    ranking_figures,
    ranking_games,
    write_history,
    write_ranking,
)
from selfplay.training.monitor import Monitor
from selfplay.training.plan import Plan
from selfplay.training.resuming import resumed
from selfplay.training.tables import adopt

Callback = Callable[[Context], object]


def run_plan(
    plan: Plan, callbacks: Sequence[Callback] = (), quiet: bool = False, pool: Pool | None = None
) -> Run:
    """Train, or resume. After Ctrl-C the run is saved, and then the interrupt is raised."""
    threads = plan.options.threads or plan.agent.cores(torch.get_num_threads())
    with exclusive(plan.folder), torch_threads(threads), closing(plan.task):
        trainer = Trainer(plan, pool or Pool())
        if trainer.context.budget.finished:
            remote.publish(plan.folder)  # in case the last save's upload was cut short
        else:
            trainer.train(callbacks, quiet)
        return Run.open(plan.folder)


class Trainer:
    """Making one restores the run in the plan's folder, or else begins a new one and saves it."""

    def __init__(self, plan: Plan, pool: Pool) -> None:
        self.folder = RunFolder(plan.folder)
        self.pool = pool
        save = self.folder.resumable() if self.folder.exists() else None
        self.plan = resumed(plan, save.manifest) if save else plan
        self.context = Context(self.plan, pool)
        self.jobs = JobRunner(self.plan, self.context, pool)
        self.history: list[dict[str, Any]] = []  # what was measured, at each checkpoint
        if save:
            self._restore(save.manifest, save.learner_states)
        else:
            self._begin()

    def train(self, callbacks: Sequence[Callback], quiet: bool) -> None:
        context = self.context
        if context.episodes and context.task.spec.slow and not quiet:
            print(
                "Resuming. Environments are not saved, so unfinished games start afresh.",
                file=sys.stderr,
            )
        with (
            closing(
                Monitor(self.plan, context.learners.values(), context.budget, quiet)
            ) as monitor,
            _deferred_interrupt() as interrupted,
            _clock(context.seconds) as clock,
        ):
            if not self.history:
                self._measure(monitor, checkpoint=False)
            self._loop(callbacks, monitor, interrupted, clock)
        if interrupted.is_set():
            raise KeyboardInterrupt

    def _loop(
        self,
        callbacks: Sequence[Callback],
        monitor: Monitor,
        interrupted: threading.Event,
        clock: Callable[[], float],
    ) -> None:
        context = self.context
        budget = context.budget
        options = self.plan.options
        saved_at = budget.seconds
        while True:
            due_episodes, due_seconds = budget.next_checkpoint(options.checkpoints)
            context.metrics = {}
            if not budget.spent:  # a resumed run may have been given a smaller one
                self._iterate(due_episodes - budget.episodes, clock)
            for callback in callbacks:
                callback(context)
            if budget.spent and not budget.finished:
                context.finish("budget spent")

            checkpoint_due = budget.episodes >= due_episodes or budget.seconds >= due_seconds
            if checkpoint_due or budget.finished:
                self._measure(monitor, checkpoint=True)
            monitor.iteration(context.metrics)

            ending = bool(budget.finished or context.stopped or interrupted.is_set())
            if ending or checkpoint_due or budget.seconds - saved_at >= options.save_every:
                monitor.flush()
                self.save()
                saved_at = budget.seconds
            if ending:
                return

    def _iterate(self, most_games: float, clock: Callable[[], float]) -> None:
        context = self.context
        budget = context.budget
        began = time.perf_counter()
        played, result = self._play_and_learn(int(min(most_games, self._batch_size())))
        self._log(played, result, time.perf_counter() - began)

        context.updated = {name for name, metrics in result.metrics.items() if metrics}
        budget.episodes += len(played.lineups)
        budget.decisions += sum(result.decisions.values())
        budget.seconds = clock()
        self.plan.scheme.update(context, played)
        self._prune_menagerie()

    def _batch_size(self) -> int:
        agent = self.plan.agent
        preferred = agent.games_per_iteration * self.plan.scheme.batches()
        return self.context.budget.batch(preferred) if agent.shrink else preferred

    def _play_and_learn(self, games: int) -> tuple[Played, Result]:
        context = self.context
        rng_before = context.rng.bit_generator.state
        blocks = self.plan.scheme.lineups(context, games)
        given = sum(count for _, count in blocks)
        if not 1 <= given <= games:
            raise SelfplayError(f"the scheme was asked for {games} games and gave {given}")
        try:
            return self.jobs.run(blocks)
        except EnvironmentFailure as failure:
            if len(context.learners) > 1:  # some may have learnt already, so this is no whole state
                raise
            context.rng.bit_generator.state = rng_before
            self.save()
            saved = f"The run is saved at {context.episodes:,} games; the same command resumes it."
            raise EnvironmentFailure(f"{failure}\n{saved}") from failure.__cause__

    def _prune_menagerie(self) -> None:
        """Of the archived players that the scheme no longer needs, keep only the newest few."""
        keep = self.plan.options.keep
        if keep is None:
            return
        menagerie = self.context.menagerie
        needed = set(self.plan.scheme.needs(self.context))
        spare = [id for id in menagerie.ids() if id not in needed and id in menagerie]
        for id in spare[: max(0, len(spare) - keep)]:
            menagerie.retire(id)

    def _log(self, played: Played, result: Result, seconds: float) -> None:
        context = self.context
        for learner, metrics in result.metrics.items():
            prefix = "Training" if len(context.learners) == 1 else f"Training/{learner}"
            for name, value in metrics.items():
                context.log(f"{prefix}/{name}", value)
            if context.task.spec.zero_sum:
                scores = played.scores(learner)
                if len(scores):  # it has none if it only played itself
                    context.log(f"{prefix}/winrate", scores.mean())

        episodes = played.episodes
        context.log("PerEpisode/length", episodes.lengths.mean())
        for seat, mean in enumerate(episodes.returns.mean(0)):
            context.log(f"PerEpisode/return_seat_{seat}", mean)
        for name, values in episodes.metrics.items():
            if not np.isnan(values).all():
                context.log(f"PerEpisode/{name}", float(np.nanmean(values)))

        busy_seconds = result.playing_seconds + result.learning_seconds
        context.log("Timing/steps_per_second", episodes.lengths.sum() / seconds)
        context.log("Timing/share_learning", result.learning_seconds / busy_seconds)
        if self.pool.remote:
            context.log("Timing/workers", self.pool.workers())

    def _measure(self, monitor: Monitor, checkpoint: bool) -> None:
        """Add a point to the history. The untrained player is measured, but is no checkpoint."""
        context = self.context
        if self.history and self.history[-1]["episodes"] == context.episodes:
            return
        menagerie = context.menagerie
        results_folder = self.plan.folder / "results"
        player = context.player()
        point: dict[str, Any] = {"episodes": context.episodes, "seconds": context.seconds}
        yardstick = context.yardstick.measure(player, context.episodes)
        among_past = {}
        if checkpoint:
            menagerie.add(player, "checkpoint", context.episodes)
        if checkpoint and context.task.spec.duel:
            games = ranking_games(self.plan)
            ranked = ranking(menagerie.results, menagerie.ids("checkpoint"), games)
            among_past = ranking_figures(ranked)
            point["nash"] = ranked.nash.tolist()
            monitor.matrix(ranked)
            write_ranking(results_folder, ranked)
        monitor.measured(yardstick, among_past)
        self.history.append(point | yardstick | among_past)
        write_history(results_folder, self.history)

    def _begin(self) -> None:
        menagerie = self.context.menagerie
        options = self.plan.options
        menagerie.enter(self.folder.unlisted_menagerie(self.plan.task))
        if options.init and options.init_menagerie:
            for episodes, player in run_of(options.init).archived():
                menagerie.add(player, "archived", episodes)
        if table := options.restore or options.rebuild:
            adopt(table, menagerie, with_results=not options.rebuild)
        for source, files in self.plan.copied:
            for file in files:
                menagerie.add_opponent(load(file, device=str(self.plan.device)), source)
        self.plan.scheme.begin(self.context)
        self.save()

    def save(self) -> None:
        context = self.context
        plan = self.plan
        manifest = {
            "label": plan.label,
            "given": plan.given,
            "resolved": plan.resolved(),
            "budget": asdict(context.budget),
            "rng": context.rng.bit_generator.state,
            "scheme": context.state,
            "history": self.history,
            "menagerie": context.menagerie.dump(),
        }
        states = {name: learner.state_dict() for name, learner in context.learners.items()}
        players = {name: context.player(name) for name in context.learners}
        if plan.scheme.result(context) is None:
            result = next(iter(players.values()))  # so that it is not copied and stored twice
        else:
            result = context.player()
        context.outputs.write()
        self.folder.commit(manifest, states, result, players)
        context.menagerie.saved()
        remote.publish(plan.folder)

    def _restore(self, manifest: dict[str, Any], states: dict[str, Any]) -> None:
        context = self.context
        context.menagerie.restore(manifest["menagerie"])
        for name, state in states.items():
            context.learners[name].load_state_dict(state)
        context.rng.bit_generator.state = manifest["rng"]
        context.state = manifest["scheme"]
        self.history = manifest["history"]
        wanted = self.plan.budget()
        context.budget = Budget(**manifest["budget"])
        context.budget.change(wanted.unit, wanted.total)


@contextmanager
def _deferred_interrupt() -> Iterator[threading.Event]:
    """A first Ctrl-C only sets the event, so the iteration ends and is saved. A second raises."""
    interrupted = threading.Event()
    if threading.current_thread() is not threading.main_thread():
        yield interrupted
        return

    def defer(*_: object) -> None:
        interrupted.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)

    before = signal.signal(signal.SIGINT, defer)
    try:
        yield interrupted
    finally:
        signal.signal(signal.SIGINT, before)


@contextmanager
def _clock(start: float) -> Iterator[Callable[[], float]]:
    """Seconds on from `start`, less numba's compiling, which a machine pays for only once."""
    began = time.perf_counter()
    compiler = event.TimingListener()

    def seconds() -> float:
        compiling: float = compiler.duration if compiler.done else 0.0
        return start + time.perf_counter() - began - compiling

    with event.install_listener("numba:compiler_lock", compiler):
        yield seconds
