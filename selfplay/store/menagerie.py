"""A run's past players, on disk, and the results between them. It decides nothing."""

from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, get_args

from selfplay.base.errors import SelfplayError
from selfplay.base.pools import Parcel
from selfplay.evaluation.results import Results
from selfplay.players.files import from_bytes, read_player, save_player, to_bytes
from selfplay.players.player import Player
from selfplay.rules.task import Task

CACHED_PLAYERS = 64
MOST_CACHED, CACHED_BYTES = 1024, 128 * 2**20  # more are cached, up to these, if they are small
#: archived: by the scheme, or inherited. opponent: given by the user. checkpoint: for measuring.
#: snapshot: of a learner that is still at work, and only until its next.
Role = Literal["archived", "opponent", "checkpoint", "snapshot"]


@dataclass(frozen=True)
class Entry:
    id: str  # the file's path within the run; it never changes, nor does the file
    role: Role
    episodes: int
    learner: str | None  # None for a player from elsewhere
    tags: dict[str, Any] = field(default_factory=dict)
    kept: bool = True  # whether its file still is. It keeps its place in the order either way


class Menagerie:
    def __init__(self, folder: Path, label: str, task: Task, seed: int, device: str) -> None:
        self.folder, self.label = folder, label
        self.entries: dict[str, Entry] = {}  # oldest first
        self.guests: dict[str, Player] = {}  # by id: from the user's program, so never stored
        self.results = Results(task, self.player, seed)
        self.results.parcel = self.parcel
        self._by_role: dict[Role, list[str]] = {role: [] for role in get_args(Role)}
        self._device, self._bytes = device, 0
        self._cache: dict[str, tuple[Player, int]] = {}  # with its file's size; latest used last
        self._snapshots = 0  # so far, which keeps their ids from being used again
        self._unwritten: dict[str, Player] = {}  # most snapshots are gone before the next save
        self._saved: deque[set[str]] = deque(maxlen=2)  # the files that each kept save needs
        self._unwanted: set[str] = set()

    def __contains__(self, id: object) -> bool:
        return id in self.guests or (id in self.entries and self.entries[str(id)].kept)

    def player(self, id: str) -> Player:
        """Loaded on demand, into a bounded cache."""
        return self.guests.get(id) or self._unwritten.get(id) or self._stored(id)

    def parcel(self, id: str) -> Parcel[Player]:
        """`player` for a job, which may run where this folder is not."""
        get = partial(self.player, id)
        if id in self.guests:
            return Parcel(get)
        unwritten = self._unwritten.get(id)
        packed = partial(to_bytes, unwritten) if unwritten else (self.folder / id).read_bytes
        return Parcel(get, packed, from_bytes)

    def ids(self, role: Role = "archived") -> list[str]:
        """Oldest first."""
        return [*self._by_role[role], *(self.guests if role == "opponent" else ())]

    def outsiders(self, sources: Sequence[str]) -> list[str]:
        """The ids of the stored opponents that came from `sources`, as the scheme listed them."""
        copies = self._by_role["opponent"]
        return [id for id in copies if self.entries[id].tags["source"] in sources]

    def add(
        self, player: Player, role: Role, episodes: int, learner: str | None = None, /, **tags: Any
    ) -> str:
        owner = self.label if learner else "inherited"
        stem = {
            "checkpoint": f"{episodes}_iterations",
            "opponent": f"opponents/{len(self._by_role[role])}",
            "snapshot": f"snapshots/{self._snapshots}",
            "archived": f"menagerie/{owner}/checkpoint_episode_{episodes}",
        }[role]
        id, copy = f"{stem}.pt", 1
        while id in self.entries:
            id, copy = f"{stem}_{copy + 1}.pt", copy + 1
        if role == "snapshot":
            self._unwritten[id], self._snapshots = player, self._snapshots + 1
        else:
            save_player(player, self.folder / id, episodes)
        self.enter([Entry(id, role, episodes, learner, tags)])
        return id

    def enter(self, entries: Iterable[Entry]) -> None:
        """List players whose files are already in place."""
        for entry in entries:
            path = self.folder / entry.id
            if entry.kept and entry.id not in self._unwritten and not path.is_file():
                raise SelfplayError(
                    f"the run lists {path}, which is missing; put it back to resume"
                )
            self.entries[entry.id] = entry
            self._by_role[entry.role].append(entry.id)

    def retire(self, id: str) -> None:
        """Give up a player and its results. Its file goes as soon as no save needs it."""
        if self.entries[id].role == "snapshot":
            self._by_role[self.entries.pop(id).role].remove(id)
        else:
            self.entries[id] = replace(self.entries[id], kept=False)
        self.results.forget(id)
        if not self._unwritten.pop(id, None):
            self._unwanted.add(id)
            self._sweep([id])

    def dump(self) -> dict[str, Any]:
        """For a save, which `saved` follows."""
        while self._unwritten:
            id, player = self._unwritten.popitem()
            save_player(player, self.folder / id, self.entries[id].episodes)
        players = [vars(entry) for entry in self.entries.values()]
        return {"players": players, "snapshots": self._snapshots, "results": self.results.dump()}

    def saved(self) -> None:
        self._saved.append({id for id, entry in self.entries.items() if entry.kept})
        self._sweep(list(self._unwanted))

    def restore(self, dumped: dict[str, Any]) -> None:
        self.enter(Entry(**entry) for entry in dumped["players"])
        self.results.restore(dumped["results"])
        self._snapshots = dumped["snapshots"]
        snapshots = {f"snapshots/{path.name}" for path in self.folder.glob("snapshots/*.pt")}
        self._unwanted = {id for id in (*snapshots, *self.entries) if id not in self}
        self._saved.append(snapshots | set(self.entries))  # the save before may need any of them

    def _stored(self, id: str) -> Player:
        if id not in self._cache:
            path = self.folder / id
            self._cache[id] = read_player(path, self._device)[0], path.stat().st_size
            self._bytes += self._cache[id][1]
        self._cache[id] = self._cache.pop(id)
        while len(self._cache) > (CACHED_PLAYERS if self._bytes > CACHED_BYTES else MOST_CACHED):
            self._bytes -= self._cache.pop(next(iter(self._cache)))[1]
        return self._cache[id][0]

    def _sweep(self, ids: list[str]) -> None:
        for id in ids:
            if id not in self and not any(id in needed for needed in self._saved):
                (self.folder / id).unlink(missing_ok=True)
                self._unwanted.discard(id)
