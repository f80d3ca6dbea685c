"""Compares an experiment's finished runs: within a seed if zero-sum, and otherwise across seeds."""

from contextlib import closing
from functools import lru_cache, partial
from itertools import combinations, product
from pathlib import Path

from selfplay.adapters.make import make_task
from selfplay.base import storage
from selfplay.base.errors import SelfplayError
from selfplay.evaluation.crossplay import Cell, Pair, cross_play, scatter
from selfplay.evaluation.nash import relative_performance
from selfplay.evaluation.ratings import ranking
from selfplay.evaluation.results import Results
from selfplay.experiment import exports
from selfplay.experiment.file import Header
from selfplay.players.player import GameInfo
from selfplay.rules.task import Task
from selfplay.store.loading import load
from selfplay.store.menagerie import CACHED_PLAYERS
from selfplay.store.run import Run
from selfplay.training.charts import Charts
from selfplay.training.measuring import write_ranking
from selfplay.training.plan import Plan, file_name


def compare(
    header: Header, plans: list[Plan], runs: list[Run]
) -> dict[tuple[Path, Path], list[float]]:
    """Pool one seed's checkpoints: a ranking of them all, and each population against each."""
    plan, folder = plans[0], plans[0].folder.parent
    games, device = plan.options.benchmark_games, str(plan.device)
    find = lru_cache(CACHED_PLAYERS)(lambda id: load(folder / id, device=device))
    results, cache = Results(plan.task, find, plan.options.seed), folder / "results.json"
    if cache.is_file():
        results.restore(storage.read_json(cache, "results")["results"])
    ids = {r.path: [f"{r.path.name}/{path.name}" for path in r.checkpoints.values()] for r in runs}
    for run in runs:
        results.restore(run.results(prefix=f"{run.path.name}/"))
    pooled = ranking(results, [id for group in ids.values() for id in group], games)
    write_ranking(folder, pooled, "final_")
    exports.export_pooled(folder, pooled)
    labels = product(header.self_play_training_schemes, header.algorithms)
    for (scheme, _), run in zip(labels, runs, strict=True):
        own = results.table(ids[run.path], ids[run.path], games).winrates
        exports.export_run(run, file_name(scheme), own)
    storage.write_json(cache, "results", {"results": results.dump()})

    values = {}
    for first, second in combinations(runs, 2):
        ahead = relative_performance(
            results.table(ids[first.path], ids[second.path], games).winrates
        )
        steps = max([*first.checkpoints], [*second.checkpoints], key=len)
        values[first.path, second.path] = ahead
        for a, b, curve in (first, second, ahead), (second, first, [0 - value for value in ahead]):
            name, points = f"{a.path.name}_{b.path.name}", list(zip(steps, curve, strict=True))
            table = folder / "relative_performances" / f"{name}.csv"
            storage.write_csv(table, [("episodes", "relative_performance"), *points])
            exports.export_relative(folder, name, curve)
            charts = Charts(plan.logs.parent / "relative" / name, start=0)
            for step, value in points:
                charts.scalar("Benchmarking/relative_performance", value, step)
            charts.flush()
    return values


def cross_play_task(header: Header, plan: Plan) -> Task | None:
    """The game for cross-play, which a zero-sum experiment has only if it asks."""
    task, asked = plan.task, "cross_play" in header.model_fields_set
    if task.spec.seats != 2 and asked:
        raise SelfplayError(f"cross_play needs two seats, and {task.name} has {task.spec.seats}")
    if task.spec.seats != 2 or (task.spec.zero_sum and not asked):
        return None
    if not (changes := header.cross_play.game):
        return task
    changed = make_task(header.environment.name, **task.settings | changes)
    if GameInfo.of(changed) != GameInfo.of(task):
        raise SelfplayError(f"with cross_play.game, players of {GameInfo.of(task)} would not fit")
    return changed


def compare_seeds(header: Header, task: Task, trained: list[list[Run]], folder: Path) -> list[Cell]:
    """Self-play against cross-play for all runs, given seed by seed: two tables and a plot."""
    pairs = [
        Pair(run.path.relative_to(folder).as_posix(), group, run.player())
        for runs in trained
        for group, run in zip(header.groups, runs, strict=True)
    ]
    with closing(task):
        seed = trained[0][0].settings["options"]["seed"]
        cells = cross_play(task, pairs, header.cross_play, seed)

    def both(*names: str) -> list[str]:
        return [f"{seat}_{name}" for name in names for seat in ("row", "column")]

    means = [(c.mode, *c.groups, *c.mean, *c.error, len(c.points)) for c in cells]
    points = [(p.mode, *p.groups, *p.runs, *p.rewards) for cell in cells for p in cell.points]
    out = folder / "cross_play"
    storage.write_csv(
        out / "summary.csv", [("mode", *both("group", "mean", "error"), "points"), *means]
    )
    storage.write_csv(out / "points.csv", [("mode", *both("group", "run", "reward")), *points])
    storage.write(out / "scatter.png", partial(scatter, cells, task.name))
    return cells
