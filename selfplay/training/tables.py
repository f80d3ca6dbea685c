"""A population's payoff table as a file, and a new run that starts from one."""

from pathlib import Path
from typing import Any

from selfplay.base import remote, storage
from selfplay.evaluation.results import Table
from selfplay.players.files import read_player
from selfplay.store.loading import run_of
from selfplay.store.menagerie import Menagerie
from selfplay.training.plan import Plan


def table_contents(plan: Plan, menagerie: Menagerie, table: Table) -> dict[str, Any]:
    """What the file holds. `table` is among the archived players."""
    agent = plan.given["names"]["agent"]
    entries = [menagerie.entries[id] for id in menagerie.ids()]
    return {
        "policies": [
            {"key": entry.id, "class": agent, "config": entry.learner, "tags": entry.tags}
            for entry in entries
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
    new_ids = {}
    for policy in listed:
        player, episodes = read_player(folder / policy["key"])
        player.check(menagerie.results.task)
        new_ids[policy["key"]] = menagerie.add(player, "archived", episodes, None, **policy["tags"])
    if with_results:
        tallies = [
            tally | {"lineup": [new_ids[id] for id in tally["lineup"]]}
            for tally in run_of(folder).results()
            if all(id in new_ids for id in tally["lineup"])
        ]
        menagerie.results.restore(tallies)
