"""Shows a run as it goes: TensorBoard curves, a progress bar and, if asked, Weights & Biases."""

import secrets
import sys
from collections.abc import Iterable, Mapping
from typing import Any

from tqdm import tqdm

from selfplay.base import registry, storage
from selfplay.base.errors import SelfplayError, required
from selfplay.evaluation.plots import winrate_image
from selfplay.evaluation.ratings import Ranking
from selfplay.methods.agent import Learner
from selfplay.training.budget import Budget
from selfplay.training.event_files import EventWriter
from selfplay.training.plan import Plan

POINTS = 500  # on each curve over a stretch, at most; the values in between are averaged
BAR = "{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"


def first_lines(plan: Plan, learners: Iterable[Learner]) -> list[str]:
    """What a run says about itself before it trains."""
    lines = []
    if plan.choice:
        lines.append(f"Agent {plan.choice.agent} ({plan.choice.reason})")
    for agent in plan.agents.values():
        if agent.presets and agent.preset:
            name = registry.name_of("agent", agent)
            preset = agent.preset_for(plan.task)
            lines.append(f"Preset {preset.name} of {name} ({preset.reason})")
    for learner in learners:
        path = learner.inference_path()
        if path:
            lines.append(f"Self-play runs on {path}")
    if plan.implied:
        lines.append(f"The file lacks `version: 2`, so its keys imply {', '.join(plan.implied)}")
    return list(dict.fromkeys(lines))  # learners of one kind share a line


class Monitor:
    def __init__(
        self, plan: Plan, learners: Iterable[Learner], budget: Budget, quiet: bool
    ) -> None:
        if not quiet:
            for line in first_lines(plan, learners):
                print(line, file=sys.stderr)
        self.budget = budget
        self.wandb = _wandb_run(plan) if plan.options.wandb else None
        # What was charted after the last save is about to be played again.
        self.writer = EventWriter(plan.logs, start=budget.episodes + 1)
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
        self.charted = budget.progress
        self.yardstick = ""  # the latest measurement, as the bar shows it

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
        self._write({f"Benchmarking/{k}": v for k, v in {**yardstick, **among_past}.items()})
        for name, value in list(yardstick.items())[-1:]:
            self.yardstick = f", {name.replace('_', ' ')} {value:.3f}"

    def matrix(self, ranked: Ranking) -> None:
        image = winrate_image(ranked.winrates, [id.split("_")[0] for id in ranked.players])
        self.writer.image("Benchmarking/winrate_matrix", image, self.budget.episodes)

    def flush(self) -> None:
        self._chart()
        self.writer.flush()

    def close(self) -> None:
        self.bar.close()
        if self.wandb:
            self.wandb.finish()

    def _chart(self) -> None:
        self._write({name: sum(values) / len(values) for name, values in self.pending.items()})
        self.pending = {}
        self.charted = self.budget.progress

    def _write(self, scalars: dict[str, float]) -> None:
        for name, value in scalars.items():
            self.writer.scalar(name, value, self.budget.episodes)
        if self.wandb and scalars:
            self.wandb.log(scalars | {"episodes": self.budget.episodes})


def _wandb_run(plan: Plan) -> Any:
    """The same one on every resume. wandb finds its own key, so none passes through here."""
    wandb = required("wandb", "wandb")
    id_file = plan.folder / "wandb" / "id.txt"
    if not id_file.is_file():
        storage.write_text(id_file, secrets.token_hex(8))
    given = {key: plan.given[key] for key in ("names", "game")} | {"seed": plan.options.seed}
    try:
        run = wandb.init(
            project=plan.options.wandb,
            id=id_file.read_text("utf-8").strip(),
            resume="allow",
            reinit="create_new",  # a run of the user's own goes on undisturbed
            name=f"{plan.label}-{plan.options.seed}",
            group=f"{plan.task.name}-{plan.label}",
            dir=plan.folder,
            config=given | plan.resolved(),
            # The console and the command line could hold secrets.
            settings={"console": "off", "x_disable_meta": True, "symlink": False, "quiet": True},
        )
    except wandb.Error as error:
        raise SelfplayError(
            f"Weights & Biases did not start: {error}. Use `wandb login`, or WANDB_MODE=offline"
        ) from None
    # Its own steps may only rise, and after a crash some games are played again.
    run.define_metric("*", step_metric="episodes")
    return run
