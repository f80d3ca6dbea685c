"""The training loop: line-ups, games, learning, the scheme's turn; then measure and save."""

import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numba.core import event

from selfplay.errors import EnvironmentFailure, SelfplayError
from selfplay.evaluation.ratings import ranking
from selfplay.hardware import torch_threads
from selfplay.loading import load, run_of
from selfplay.rollout import rollout_in_threads
from selfplay.run import Run
from selfplay.run_folder import RunFolder, exclusive
from selfplay.scheme import Played
from selfplay.training.budget import Budget
from selfplay.training.context import Context
from selfplay.training.measuring import Yardstick, ranking_figures, write_history, write_ranking
from selfplay.training.monitor import Monitor
from selfplay.training.plan import Plan, resumed

Callback = Callable[[Context], object]


def run_plan(plan: Plan, callbacks: Sequence[Callback] = (), quiet: bool = False) -> Run:
    """Train, or resume. After Ctrl-C the run is saved, and then the interrupt is raised."""
    folder = RunFolder(plan.folder)
    threads = plan.options.threads or plan.agent.cores(torch.get_num_threads())
    with exclusive(plan.folder), torch_threads(threads), closing(plan.task):
        trainer = Trainer(plan, folder)
        if not trainer.context.budget.finished:
            trainer.train(callbacks, quiet)
        return Run.open(plan.folder)


class Trainer:
    def __init__(self, plan: Plan, folder: RunFolder) -> None:
        manifest = folder.manifest() if folder.exists() else None
        self.plan, self.folder = resumed(plan, manifest) if manifest else plan, folder
        self.context, self.yardstick = Context(self.plan), Yardstick(self.plan)
        self.history: list[dict[str, Any]] = []
        if manifest:
            self._restore(manifest)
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
                    self._save()
                    saved = budget.seconds
        if interrupted.is_set():
            raise KeyboardInterrupt

    def _iterate(self, room: float, clock: Callable[[], float]) -> None:
        context, agent, scheme = self.context, self.plan.agent, self.plan.scheme
        budget, learners, began = context.budget, context.learners, time.perf_counter()
        preferred = agent.games_per_iteration
        games = int(min(room, budget.batch(preferred) if agent.shrink else preferred))
        before = context.rng.bit_generator.state
        blocks = scheme.lineups(context, games)
        names = list({name: None for lineup, _ in blocks for name in lineup})
        if strangers := [n for n in names if n not in learners and n not in context.menagerie]:
            raise SelfplayError(f"the scheme seated {strangers[0]!r}, no learner or menagerie id")
        seating = [[names.index(name) for name in lineup] for lineup, _ in blocks]
        lineups = np.repeat(seating, [count for _, count in blocks], axis=0)
        if not 1 <= len(lineups) <= games:
            raise SelfplayError(f"the scheme was asked for {games} games and gave {len(lineups)}")

        progress = {name: scheme.progress(context, name) for name in names if name in learners}
        players = [
            learners[name].actor(progress[name])
            if name in learners
            else context.menagerie.player(name)
            for name in names
        ]
        threads = agent.threads(len(lineups), torch.get_num_threads())
        watched = any(learners[name].watches for name in progress)
        record = [index for index, name in enumerate(names) if watched or name in learners]
        try:
            episodes = rollout_in_threads(
                context.task, players, lineups, context.rng, threads, record
            )
        except EnvironmentFailure as failure:  # nothing has learnt from these games yet
            context.rng.bit_generator.state = before
            self._save()
            saved = f"The run is saved at {budget.episodes:,} games; the same command resumes it."
            raise EnvironmentFailure(f"{failure}\n{saved}") from failure.__cause__
        played, played_at = Played(names, lineups, episodes), time.perf_counter()

        context.updated = set()
        for name in (name for name in progress if names.index(name) in episodes.decisions):
            experience = self.plan.agents[name].experience(episodes, names.index(name))
            metrics = learners[name].learn(experience, progress[name])
            budget.decisions += len(experience.played)
            if metrics:
                context.updated.add(name)
            if len(against_others := played.scores(name)):
                metrics = metrics | {"winrate": against_others.mean()}
            for key, value in metrics.items():
                context.log(
                    f"Training/{key}" if len(learners) == 1 else f"Training/{name}/{key}", value
                )
        learned_at = time.perf_counter()

        budget.episodes, budget.seconds = budget.episodes + len(lineups), clock()
        scheme.update(context, played)
        context.log("PerEpisode/length", episodes.lengths.mean())
        for seat, mean in enumerate(episodes.returns.mean(0)):
            context.log(f"PerEpisode/return_seat_{seat}", mean)
        context.log("Timing/steps_per_second", episodes.lengths.sum() / (learned_at - began))
        context.log("Timing/share_learning", (learned_at - played_at) / (learned_at - began))

    def _measure(self, monitor: Monitor, checkpoint: bool) -> None:
        context, menagerie = self.context, self.context.menagerie
        if self.history and self.history[-1]["episodes"] == context.episodes:
            return
        player, tables = context.player(), self.plan.folder / "results"
        yardstick, among_past = self.yardstick.measure(player, context.episodes), {}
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
            for episodes, player in run_of(Path(options.init)).archived():
                context.menagerie.add(player, "archived", episodes)
        for source in self.plan.copied:
            context.menagerie.add(load(source), "opponent", 0)
        self.plan.scheme.begin(context)
        self._save()

    def _save(self) -> None:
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
        self.folder.commit(manifest, states, context.player(), players)

    def _restore(self, manifest: dict[str, Any]) -> None:
        context, wanted = self.context, self.plan.budget()
        context.menagerie.restore(manifest["menagerie"])
        for name, state in self.folder.learner_states(manifest).items():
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
