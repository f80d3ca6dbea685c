"""How one of Regym's agents is made of ours. It is saved with the weights, to train them on."""

from __future__ import annotations

import json
import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from selfplay.base import registry
from selfplay.base.arrays import Generator
from selfplay.base.errors import SelfplayError
from selfplay.base.settings import merge
from selfplay.methods import agent as core
from selfplay.methods.legacy.implied import explicit_agent
from selfplay.networks.devices import find_device
from selfplay.networks.network import Network
from selfplay.players.player import Player
from selfplay.rules.task import Task
from selfplay.store.loading import run_of

#: By our agent's name: values that are typical in Regym, for the keys that a config leaves out.
TYPICAL: dict[str, dict[str, Any]] = {
    "ppo": {"horizon": 256},
    "dqn": {"tau": 0.01, "epsilon_decay": 1000},
    "sac": {"batch_size": 64},
    "pg": {"games_per_iteration": 10, "discount": 1.0},
    "exit": {
        "games_per_iteration": 800,
        "epochs": 5,
        "greedy_after": 10,
        "search": {"simulations": 50, "exploration": 2},
    },
}
#: These update after `games_per_iteration` games. The others are given each game as it ends.
IN_BATCHES = ("exit", "pg", "es")
BY_HEAD = {"policy": "ppo", "bounded": "exit", "q": "dqn", "dueling": "dqn"}


class Built(NamedTuple):
    learner: core.Learner
    games_an_update: int
    playing: dict[str, Any]  # how it plays outside training, for `Player.using`


@dataclass(frozen=True)
class Recipe:
    kind: str  # our agent's name
    settings: core.Agent

    @staticmethod
    def of(kind: str, config: Mapping[str, Any]) -> Recipe:
        settings = registry.build("agent", core.Agent, kind, config)  # type: ignore[type-abstract]
        return Recipe(kind, settings.with_defaults(**TYPICAL.get(kind, {})))

    @staticmethod
    def for_stored(network: Network, text: str | None, file: Path | None) -> Recipe:
        """From the `text` that was saved with the network, or else from the run that it lies in."""
        saved = json.loads(text) if text else _of_the_run(file)
        if saved is None:
            layout = network.layout
            saved = {"kind": BY_HEAD[layout.head], "settings": {}}
            if saved["kind"] == "dqn":
                saved["settings"]["dueling"] = layout.head == "dueling"
            warnings.warn(
                f"no settings were saved with {file or 'this network'}, so it trains on as "
                f"{saved['kind']} with the defaults",
                stacklevel=1,
            )
        layout_values = network.layout.model_dump(mode="json")
        with registry.reading_a_file():
            config = merge(saved["settings"], {"network": layout_values["body"]})
            return Recipe.of(saved["kind"], config)

    def text(self) -> str:
        return json.dumps({"kind": self.kind, "settings": self.settings.given()})

    def build(self, task: Task, rng: Generator, init: Player | None = None) -> Built:
        tuned: Any = explicit_agent(self.settings, task).tuned(task)
        device = find_device(tuned.preferred_device())
        learner = tuned.learner(core.Setup(task, rng.spawn(1)[0], device, init))
        playing: dict[str, Any] = {}
        if self.kind == "exit":
            playing = {"simulations": tuned.search.simulations}
        elif self.kind in ("ppo", "sac", "pg"):
            playing = {"temperature": 1.0}
        return Built(learner, tuned.games_per_iteration if self.kind in IN_BATCHES else 1, playing)


def _of_the_run(file: Path | None) -> dict[str, Any] | None:
    """The script for fixed opponents keeps its run in a folder beside the players."""
    for place in (file, file.with_name("run")) if file else ():
        with suppress(SelfplayError):
            given = run_of(place).settings
            return {"kind": given["names"]["agent"], "settings": given["agent"]}
    return None
