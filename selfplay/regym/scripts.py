"""What Regym's scripts for fixed opponents and for benchmarking do, with their outputs."""

from functools import partial
from pathlib import Path
from zlib import crc32

from pydantic import Field, PositiveInt

from selfplay.adapters.make import make_task
from selfplay.api.rankings import rank
from selfplay.base import storage
from selfplay.base.errors import SelfplayError
from selfplay.evaluation.ratings import Ranking
from selfplay.experiment.file import ExperimentFile, Header, read_experiment
from selfplay.players.files import save_player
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
    config: Source, opponents_path: Source, run_id: str | None = None
) -> list[Run]:
    file = read_experiment(Path(config).expanduser(), {}, _FixedFile)[0]
    header = file.experiment
    if header.runs > 1 or "self_play_training_schemes" in header.model_fields_set:
        raise SelfplayError("against fixed opponents there are no schemes, and one run a --run_id")
    if not header.training_episodes:
        raise SelfplayError("give training_episodes, the games of one round")
    opponents = _players_in(opponents_path)
    scheme = {
        "opponents": opponents,
        "desired_winrate": header.desired_winrate,
        "training_episodes": header.training_episodes,
        "benchmarking_episodes": header.benchmark_games,
        "seat": header.agent_position,
    }
    rule = Fixed.parse(scheme, "scheme")
    cap = header.max_episodes or (None if header.time else ROUNDS * header.training_episodes)
    seed = (header.seeds or [header.seed])[0] + (crc32(run_id.encode()) if run_id else 0)
    plans = []
    for label in header.algorithms:
        agent = file.agent(label)
        name = file_name(label)
        apart = Path(f"run-{file_name(run_id)}" if run_id else "")
        if len(header.algorithms) > 1:
            apart /= name
        folder = Path(header.experiment_id, apart)
        logs = Path(f"{header.experiment_id}_logs", apart)
        settings = {"game": header.game_settings(), **header.options(agent)}
        settings |= {"episodes": cap, "seed": seed}
        plan = make_plan(
            header.environment.name,
            agent,
            rule,
            folder / "run",
            settings,
            name,
            logs,
            file.version,
        )
        header.environment.check(plan.task)
        plans.append((plan, partial(_write_round, folder, name)))
    return [run_plan(plan, [write]) for plan, write in plans]


def _write_round(folder: Path, name: str, context: Context) -> None:
    rounds = context.state["benchmarks"]
    if rounds and rounds[-1][0] == context.episodes:
        path = folder / f"{name}_{context.episodes}_iterations.pt"
        save_player(
            context.player(), path, context.episodes, name=name, decisions=context.decisions
        )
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


def _players_in(folder: Source) -> list[str]:
    files = by_episode(Path(folder).expanduser())
    if not files:
        raise SelfplayError(f"there are no .pt players in {folder}")
    return files
