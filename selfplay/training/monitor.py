"""Shows a run as it goes: TensorBoard curves and a progress bar."""

import sys
from collections.abc import Mapping

from torch.utils.tensorboard.writer import SummaryWriter
from tqdm import tqdm

from selfplay.evaluation.plots import winrate_image
from selfplay.evaluation.ratings import Ranking
from selfplay.training.budget import Budget
from selfplay.training.plan import Plan

POINTS = 500  # on each curve over a stretch, at most; the values in between are averaged
BAR = "{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"


class Monitor:
    def __init__(self, plan: Plan, budget: Budget, quiet: bool) -> None:
        self.budget = budget
        # Purging hides what was charted after the last save, and is about to be played again.
        self.writer = SummaryWriter(plan.logs, purge_step=budget.episodes + 1, flush_secs=5)
        self.bar = tqdm(
            desc=f"{plan.task.name} {plan.label}",
            total=budget.total,
            initial=min(budget.used, budget.total),
            bar_format=BAR,
            dynamic_ncols=True,
            mininterval=0.5 if sys.stderr.isatty() else 10,  # a log file keeps every line
            disable=quiet,
        )
        self.pending: dict[str, list[float]] = {}
        self.charted, self.yardstick = budget.progress, ""

    def iteration(self, metrics: Mapping[str, float]) -> None:
        budget = self.budget
        for name, value in metrics.items():
            self.pending.setdefault(name, []).append(value)
        if budget.progress - self.charted >= 1 / POINTS:
            self._chart()
        speed = f"{budget.episodes:,} games, {budget.episodes / budget.seconds:,.0f}/s"
        self.bar.set_postfix_str(speed + self.yardstick, refresh=False)
        self.bar.update(min(budget.used, budget.total) - self.bar.n)

    def measured(self, yardstick: Mapping[str, float], among_past: Mapping[str, float]) -> None:
        for name, value in {**yardstick, **among_past}.items():
            self.writer.add_scalar(f"Benchmarking/{name}", value, self.budget.episodes)
        for name, value in list(yardstick.items())[-1:]:
            self.yardstick = f", {name.replace('_', ' ')} {value:.3f}"

    def matrix(self, ranked: Ranking) -> None:
        image = winrate_image(ranked.winrates, [id.split("_")[0] for id in ranked.players])
        tag = "Benchmarking/winrate_matrix"
        self.writer.add_image(tag, image, self.budget.episodes, dataformats="HWC")

    def flush(self) -> None:
        self._chart()
        self.writer.flush()

    def close(self) -> None:
        self.bar.close()
        self.writer.close()

    def _chart(self) -> None:
        for name, values in self.pending.items():
            self.writer.add_scalar(name, sum(values) / len(values), self.budget.episodes)
        self.pending, self.charted = {}, self.budget.progress
