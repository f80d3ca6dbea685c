"""Compares the finished runs of one seed of a zero-sum experiment."""

from contextlib import closing
from functools import lru_cache
from itertools import combinations, product
from pathlib import Path

from torch.utils.tensorboard.writer import SummaryWriter

from selfplay import exports, storage
from selfplay.evaluation.nash import relative_performance
from selfplay.evaluation.ratings import ranking
from selfplay.evaluation.results import Results
from selfplay.experiment_file import Header
from selfplay.loading import load
from selfplay.menagerie import CACHED_PLAYERS
from selfplay.run import Run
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
            with closing(
                SummaryWriter(plan.logs.parent / "relative" / name, purge_step=0)
            ) as writer:
                for step, value in points:
                    writer.add_scalar("Benchmarking/relative_performance", value, step)
    return values
