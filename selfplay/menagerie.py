"""A run's past players, on disk, and the results between them. It decides nothing."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

from selfplay.errors import SelfplayError
from selfplay.evaluation.results import Results
from selfplay.player import Player
from selfplay.players.files import read_player, save_player
from selfplay.task import Task

CACHED_PLAYERS = 64
#: archived: by the scheme, or inherited. opponent: given by the user. checkpoint: for measuring.
Role = Literal["archived", "opponent", "checkpoint"]


@dataclass(frozen=True, slots=True)
class Entry:
    id: str  # the file's path within the run; it never changes, nor does the file
    role: Role
    episodes: int
    learner: str | None  # None for a player from elsewhere


class Menagerie:
    def __init__(self, folder: Path, label: str, task: Task, seed: int, device: str) -> None:
        self.folder, self.label = folder, label
        self.entries: dict[str, Entry] = {}  # oldest first
        self._by_role: dict[Role, list[str]] = {"archived": [], "opponent": [], "checkpoint": []}
        self._stored = lru_cache(CACHED_PLAYERS)(lambda id: read_player(folder / id, device)[0])
        self.guests: dict[str, Player] = {}  # by id: from the user's program, so never stored
        self.results = Results(task, self.player, seed)

    def __contains__(self, id: object) -> bool:
        return id in self.entries or id in self.guests

    def player(self, id: str) -> Player:
        """Loaded on demand, into a bounded cache."""
        return self.guests.get(id) or self._stored(id)

    def ids(self, role: Role = "archived") -> list[str]:
        """Oldest first."""
        return [*self._by_role[role], *(self.guests if role == "opponent" else ())]

    def add(self, player: Player, role: Role, episodes: int, learner: str | None = None) -> str:
        if role == "checkpoint":
            stem = f"{episodes}_iterations"
        elif role == "opponent":
            stem = f"opponents/{len(self._by_role[role])}"
        else:
            stem = (
                f"menagerie/{self.label if learner else 'inherited'}/checkpoint_episode_{episodes}"
            )
        id, copy = f"{stem}.pt", 1
        while id in self.entries:
            id, copy = f"{stem}_{copy + 1}.pt", copy + 1
        save_player(player, self.folder / id, episodes)
        self.enter([Entry(id, role, episodes, learner)])
        return id

    def enter(self, entries: Iterable[Entry]) -> None:
        """List players whose files are already in place."""
        for entry in entries:
            if not (path := self.folder / entry.id).is_file():
                raise SelfplayError(
                    f"the run lists {path}, which is missing; put it back to resume"
                )
            self.entries[entry.id] = entry
            self._by_role[entry.role].append(entry.id)

    def dump(self) -> dict[str, Any]:
        players = [asdict(entry) for entry in self.entries.values()]
        return {"players": players, "results": self.results.dump()}

    def restore(self, dumped: dict[str, Any]) -> None:
        self.enter(Entry(**entry) for entry in dumped["players"])
        self.results.restore(dumped["results"])
