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
from selfplay.training.measuring import ranking_figures, write_history, write_ranking
from selfplay.training.monitor import Monitor
from selfplay.training.plan import Plan, resumed
from selfplay.training.tables import adopt
from selfplay.training.work import Lesson, Work

Callback = Callable[[Context], object]


def run_plan(
    plan: Plan, callbacks: Sequence[Callback] = (), quiet: bool = False, pool: Pool | None = None
) -> Run:
    """Train, or resume. After Ctrl-C the run is saved, and then the interrupt is raised."""
    threads = plan.options.threads or plan.agent.cores(torch.get_num_threads())
    with exclusive(plan.folder), torch_threads(threads), closing(plan.task):
        trainer = Trainer(plan, pool or Pool())
        if not trainer.context.budget.finished:
            trainer.train(callbacks, quiet)
        remote.publish(plan.folder)
        return Run.open(plan.folder)


class Trainer:
    def __init__(self, plan: Plan, pool: Pool) -> None:
        self.folder, self.pool = RunFolder(plan.folder), pool
        save = self.folder.resumable() if self.folder.exists() else None
        self.plan = resumed(plan, save[0]) if save else plan
        self.context = Context(self.plan)
        self.context.menagerie.results.pool = pool
        self.work = Work(self.plan, self.context, pool)
        self.history: list[dict[str, Any]] = []
        if save:
            self._restore(*save)
        else:
            self._begin()

    def train(self, callbacks: Sequence[Callback], quiet: bool) -> None:
        context, budget, options = self.context, self.context.budget, self.plan.options
        with (
            closing(Monitor(self.plan, budget, quiet)) as monitor,
            _deferred_interrupt() as interrupted,
            _clock(budget.seconds) as clock,
        ):
            if context.episodes and context.task.spec.slow and not quiet:
                print(
                    "Resuming. Environments are not saved, so unfinished games start afresh.",
                    file=sys.stderr,
                )
            if not self.history:
                self._measure(monitor, checkpoint=False)
            saved = budget.seconds
            ending: object = False
            while not ending:
                due_episodes, due_seconds = budget.next_checkpoint(options.checkpoints)
                context.metrics = {}
                if budget.used < budget.total:  # a smaller budget may be spent already
                    self._iterate(due_episodes - budget.episodes, clock)
                for callback in callbacks:
                    callback(context)
                if budget.used >= budget.total and not budget.finished:
                    context.finish("budget spent")
                due = budget.episodes >= due_episodes or budget.seconds >= due_seconds
                if due or budget.finished:
                    self._measure(monitor, checkpoint=True)
                monitor.iteration(context.metrics)
                ending = budget.finished or context.stopped or interrupted.is_set()
                if ending or due or budget.seconds - saved >= options.save_every:
                    monitor.flush()
                    self.save()
                    saved = budget.seconds
        if interrupted.is_set():
            raise KeyboardInterrupt

    def _iterate(self, room: float, clock: Callable[[], float]) -> None:
        context, agent, scheme = self.context, self.plan.agent, self.plan.scheme
        budget, began = context.budget, time.perf_counter()
        preferred = agent.games_per_iteration * scheme.batches()
        games = int(min(room, budget.batch(preferred) if agent.shrink else preferred))
        before = context.rng.bit_generator.state
        blocks = scheme.lineups(context, games)
        if not 1 <= (given := sum(count for _, count in blocks)) <= games:
            raise SelfplayError(f"the scheme was asked for {games} games and gave {given}")
        try:
            played, lesson = self.work.do(blocks)
        except EnvironmentFailure as failure:
            if len(context.learners) > 1:  # some may have learnt already
                raise
            context.rng.bit_generator.state = before
            self.save()
            saved = f"The run is saved at {budget.episodes:,} games; the same command resumes it."
            raise EnvironmentFailure(f"{failure}\n{saved}") from failure.__cause__
        self._log(played, lesson, time.perf_counter() - began)
        context.updated = {name for name, metrics in lesson.metrics.items() if metrics}
        budget.decisions += sum(lesson.decisions.values())
        budget.episodes, budget.seconds = budget.episodes + given, clock()
        scheme.update(context, played)
        if (keep := self.plan.options.keep) is not None:
            needed, menagerie = set(scheme.needs(context)), context.menagerie
            spare = [id for id in menagerie.ids() if id not in needed and id in menagerie]
            for id in spare[: max(0, len(spare) - keep)]:
                menagerie.retire(id)

    def _log(self, played: Played, lesson: Lesson, seconds: float) -> None:
        context, episodes = self.context, played.episodes
        for name, metrics in lesson.metrics.items():
            if context.task.spec.zero_sum and len(against_others := played.scores(name)):
                metrics = metrics | {"winrate": against_others.mean()}
            prefix = "Training" if len(context.learners) == 1 else f"Training/{name}"
            for key, value in metrics.items():
                context.log(f"{prefix}/{key}", value)
        context.log("PerEpisode/length", episodes.lengths.mean())
        for seat, mean in enumerate(episodes.returns.mean(0)):
            context.log(f"PerEpisode/return_seat_{seat}", mean)
        for name, values in episodes.metrics.items():
            if not np.isnan(values).all():
                context.log(f"PerEpisode/{name}", float(np.nanmean(values)))
        context.log("Timing/steps_per_second", episodes.lengths.sum() / seconds)
        context.log("Timing/share_learning", lesson.learning / (lesson.playing + lesson.learning))
        if self.pool.remote:
            context.log("Timing/workers", self.pool.workers())

    def _measure(self, monitor: Monitor, checkpoint: bool) -> None:
        context, menagerie = self.context, self.context.menagerie
        if self.history and self.history[-1]["episodes"] == context.episodes:
            return
        player, tables = context.player(), self.plan.folder / "results"
        yardstick, among_past = context.yardstick.measure(player, context.episodes), {}
        point: dict[str, Any] = {"episodes": context.episodes, "seconds": context.seconds}
        if checkpoint:
            menagerie.add(player, "checkpoint", context.episodes)
        if checkpoint and context.task.spec.duel:
            games = self.plan.options.benchmark_games
            ranked = ranking(menagerie.results, menagerie.ids("checkpoint"), games)
            among_past, point["nash"] = ranking_figures(ranked), ranked.nash.tolist()
            monitor.matrix(ranked)
            write_ranking(tables, ranked)
        monitor.measured(yardstick, among_past)
        self.history.append(point | yardstick | among_past)
        write_history(tables, self.history)

    def _begin(self) -> None:
        context, options = self.context, self.plan.options
        context.menagerie.enter(self.folder.unlisted_menagerie(context.task))
        if options.init and options.init_menagerie:
            for episodes, player in run_of(options.init).archived():
                context.menagerie.add(player, "archived", episodes)
        if table := options.restore or options.rebuild:
            adopt(table, context.menagerie, with_results=not options.rebuild)
        for source, files in self.plan.copied:
            for file in files:
                context.menagerie.add(load(file), "opponent", 0, source=source)
        self.plan.scheme.begin(context)
        self.save()

    def save(self) -> None:
        context, plan = self.context, self.plan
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
        context.outputs.write()
        self.folder.commit(manifest, states, context.player(), players)
        context.menagerie.saved()
        remote.publish(plan.folder)

    def _restore(self, manifest: dict[str, Any], states: dict[str, Any]) -> None:
        context, wanted = self.context, self.plan.budget()
        context.menagerie.restore(manifest["menagerie"])
        for name, state in states.items():
            context.learners[name].load_state_dict(state)
        context.rng.bit_generator.state = manifest["rng"]
        context.state, self.history = manifest["scheme"], manifest["history"]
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
    began, compiling = time.perf_counter(), event.TimingListener()
    with event.install_listener("numba:compiler_lock", compiling):
        yield lambda: start + time.perf_counter() - began - (compiling.done and compiling.duration)
