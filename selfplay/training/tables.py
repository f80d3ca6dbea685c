"""A population's payoff table as a file, and a new run that starts from one."""

from pathlib import Path
from typing import Any

from selfplay.base import remote, storage
from selfplay.evaluation.results import Table
from selfplay.players.files import read_player
from selfplay.store.loading import run_of
from selfplay.store.menagerie import Menagerie
from selfplay.training.plan import Plan


def described(plan: Plan, menagerie: Menagerie, table: Table) -> dict[str, Any]:
    """`table` is among the archived players."""
    agent, entries = plan.given["names"]["agent"], map(menagerie.entries.get, menagerie.ids())
    return {
        "policies": [
            {"key": entry.id, "class": agent, "config": entry.learner, "tags": entry.tags}
            for entry in entries
            if entry
        ],
        "configs": plan.resolved()["agents"],
        "payoffs": table.returns.round(6).tolist(),
        "games": table.games.astype(int).tolist(),
    }


def policies(source: str) -> tuple[Path, list[dict[str, Any]]]:
    """A table's run, and its policies. A run stands for its latest table."""
    run = remote.local(source.rpartition("/results/tables/")[0] or source)
    path = remote.local(source) if source.endswith(".json") else run / "results/tables/latest.json"
    listed = storage.read_json(path, "table")["policies"]
    return run_of(path).path, listed


def adopt(source: str, menagerie: Menagerie, with_results: bool) -> None:
    """Copy a table's policies into `menagerie`, in order."""
    folder, listed = policies(source)
    ids = {}
    for policy in listed:
        player, episodes = read_player(folder / policy["key"])
        player.check(menagerie.results.task)
        ids[policy["key"]] = menagerie.add(player, "archived", episodes, None, **policy["tags"])
    if with_results:
        among = (each for each in run_of(folder).results() if ids.keys() >= set(each["lineup"]))
        menagerie.results.restore([t | {"lineup": [ids[id] for id in t["lineup"]]} for t in among])
