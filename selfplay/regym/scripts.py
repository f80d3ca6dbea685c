"""What Regym's scripts do, with their outputs: fixed opponents, and two kinds of benchmark."""

import warnings
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np
from pydantic import Field, PositiveInt

from selfplay.adapters.make import make_task
from selfplay.api.arguments import task_for
from selfplay.api.rankings import rank
from selfplay.base import storage
from selfplay.base.errors import SelfplayError
from selfplay.base.settings import merge
from selfplay.base.storage import MANIFEST
from selfplay.evaluation.ratings import Ranking
from selfplay.experiment.file import ExperimentFile, Header, read_experiment
from selfplay.players.files import save_player
from selfplay.regym.agents import Agent
from selfplay.regym.evaluation import USUAL_MCTS, estimate_mcts_equivalent_strength
from selfplay.regym.tasks import Task
from selfplay.schemes.fixed import Fixed
from selfplay.store.loading import Source, by_episode, load
from selfplay.store.run import Run
from selfplay.training.context import Context
from selfplay.training.loop import run_plan
from selfplay.training.plan import file_name, make_plan

ROUNDS = 100  # the default cap


class _FixedHeader(Header):
    desired_winrate: float | None = Field(None, gt=0, le=1)
    max_episodes: PositiveInt | None = None
    agent_position: int | None = Field(0, ge=0, description="null takes each seat in turn")


class _FixedFile(ExperimentFile):
    experiment: _FixedHeader


def train_against_fixed_opponents(
    config: Source,
    opponents_path: Source,
    run_id: str | None = None,
    agent_index: int | None = None,
    settings: Mapping[str, Any] | None = None,
) -> list[Run]:
    """`agent_index` picks one of the file's agents. `settings` are as for `run_experiment`."""
    changes = dict(settings or {})
    # A new budget leaves the length of a round as it is.
    episodes = changes.pop("episodes", None)
    time = changes.pop("time", None)
    if episodes is not None:
        changes["max_episodes"] = episodes
    file, shared = read_experiment(Path(config).expanduser(), changes, _FixedFile)
    header = file.experiment
    if header.runs > 1 or "self_play_training_schemes" in header.model_fields_set:
        warnings.warn("against fixed opponents there is one run, and no scheme", stacklevel=1)
    if agent_index not in (None, *range(len(header.algorithms))):
        raise SelfplayError(f"agent_index must be from 0 to {len(header.algorithms) - 1}")
    listed = header.checkpoints if isinstance(header.checkpoints, list) else []
    round_games = header.training_episodes or min(listed, default=None)
    if not round_games:
        raise SelfplayError("give training_episodes, the games of one round")
    time = time or (None if episodes else header.time)
    cap = None if time else header.max_episodes or max(listed, default=ROUNDS * round_games)
    scheme = {
        "opponents": _players_in(opponents_path),
        "desired_winrate": header.desired_winrate,
        "training_episodes": round_games,
        "benchmarking_episodes": header.benchmark_games,
        "seat": header.agent_position,
    }
    rule = Fixed.parse(scheme, "scheme")
    seed = (header.seeds or [header.seed])[0] + (crc32(run_id.encode()) if run_id else 0)
    labels = header.algorithms if agent_index is None else [header.algorithms[agent_index]]
    plans = []
    for label in labels:
        agent = file.agent(label)
        name = file_name(label)
        apart = Path(f"run-{file_name(run_id)}" if run_id else "")
        if len(header.algorithms) > 1:
            apart /= name
        folder = Path(header.experiment_id, apart)
        logs = Path(f"{header.experiment_id}_logs", apart)
        options = merge({"game": header.game_settings()}, shared) | header.options(agent)
        options |= {"episodes": cap, "time": time, "seed": seed}
        plan = make_plan(
            header.environment.name,
            agent,
            rule,
            folder / "run",
            options,
            name,
            logs,
            file.version,
        )
        header.environment.check(plan.task)
        plans.append((plan, partial(_write_round, rule, folder, name)))
    return [run_plan(plan, [write]) for plan, write in plans]


def _write_round(rule: Fixed, folder: Path, name: str, context: Context) -> None:
    """After each round, and after the part of one with which the budget ends."""
    rounds = list(context.state["benchmarks"])
    if not (rounds and rounds[-1][0] == context.episodes):
        if not context.budget.spent:
            return
        opponents = context.menagerie.ids("opponent")
        winrate = context.score(opponents, rule.benchmarking_episodes, rule.seat)
        rounds.append([context.episodes, context.decisions, winrate])
    path = folder / f"{name}_{context.episodes}_iterations.pt"
    save_player(context.player(), path, context.episodes, name=name, decisions=context.decisions)
    header = ["elapsed_episodes", "handled_experiences", "winrate"]
    storage.write_csv(folder / "winrates" / "apprentice_only.csv", [header, *rounds])


def benchmark_folder(path: Source, name: str, config: Source | None = None) -> Ranking:
    """Writes the winrates, the Nash mixture and the ratings against it: numbers, by episode."""
    players = [load(file) for file in _players_in(path)]
    task = None
    games = 200
    if config:
        header = read_experiment(Path(config).expanduser(), {}, _FixedFile)[0].experiment
        task = make_task(header.environment.name, **header.game_settings())
        games = header.benchmark_games
    ranked = rank(players, task, games=games)
    tables = {
        "winrate_matrix": ranked.winrates,
        "maxent_nash": ranked.nash,
        "nash_averaging": ranked.nash_ratings,
    }
    for kind, table in tables.items():
        storage.write_csv(Path(f"{name}_{kind}.csv"), table.reshape(len(players), -1).tolist())
    return ranked


def mcts_equivalent_strengths(
    path: Source, num_stack: int | None, games: int, max_budget: int, budget_step: int, out: Source
) -> dict[str, int | None]:
    """By each player in a folder, the budget at which MCTS gets the better of it.

    Every budget that was tried gets a row of the table `out`.
    """
    files = _players_in(path)
    players = [load(file) for file in files]
    game = task_for(players, **({} if num_stack is None else {"frame_stack": num_stack}))
    for player in players:
        player.check(game)
    task = Task(game.name, game, make_env=lambda: None)
    task.rng = np.random.default_rng(0)

    rows: list[list[Any]] = []
    strengths = {}
    for name, player in zip(files, players, strict=True):
        strengths[name], table = estimate_mcts_equivalent_strength(
            Agent(player), task, 0.5, USUAL_MCTS, max_budget, budget_step, games
        )
        for budget in np.unique(table["mcts_budget"]).tolist():
            tried = table[table["mcts_budget"] == budget]
            by_seat = [tried["score"][tried["agent_position"] == seat].mean() for seat in (0, 1)]
            rows.append([name, budget, *by_seat, tried["score"].mean()])
    header = ["test_agent_id", "mcts_budget", "winrate_pos_0", "winrate_pos_1", "avg_winrate"]
    storage.write_csv(Path(out), [header, *rows])
    return strengths


def _players_in(source: Source) -> list[str]:
    """One file, those of a folder, or the checkpoints of all runs in an experiment's folder."""
    folder = Path(source).expanduser()
    if folder.is_file():
        return [str(folder)]
    files = by_episode(folder)
    if not files:
        runs = sorted([*folder.glob(f"*/{MANIFEST}"), *folder.glob(f"run-*/*/{MANIFEST}")])
        files = [file for manifest in runs for file in by_episode(manifest.parent)]
    if not files:
        raise SelfplayError(f"there are no .pt players in {folder}")
    return files
