"""A run's folder. One manifest, written last, commits a save; whatever it omits is ignored."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from selfplay import storage
from selfplay.errors import SelfplayError
from selfplay.menagerie import Entry
from selfplay.player import Player
from selfplay.players.files import encode, read_player
from selfplay.task import Task

MANIFEST = "manifest.json"


@contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Keep other processes from training in `folder`. The lock dies with its process."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(folder / ".lock").acquire(blocking=False)
    except Timeout:
        raise SelfplayError(
            f"another process is training in {folder}; stop it, or choose another folder"
        ) from None
    with held:
        yield


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._saves = path / "saves"
        self._number = 0

    def exists(self) -> bool:
        return (self.path / MANIFEST).is_file()

    def manifest(self) -> dict[str, Any]:
        manifest = storage.read_json(self.path / MANIFEST, "run")
        self._number = manifest["save"]
        return manifest

    def commit(
        self,
        manifest: dict[str, Any],
        states: Mapping[str, Any],
        result: Player,
        learners: Mapping[str, Player],
    ) -> None:
        number = self._number + 1
        players = {
            "result": encode(result),
            "learners": {k: encode(p) for k, p in learners.items()},
        }
        storage.write_tensors(self._file(number, "learners"), "learners", {"states": dict(states)})
        storage.write_tensors(self._file(number, "players"), "players", players)
        storage.write_json(self.path / MANIFEST, "run", manifest | {"save": number})
        # The last players stay a while, for whoever has just read the manifest before this one.
        kept = [
            self._file(number, "learners"),
            *(self._file(n, "players") for n in (number - 1, number)),
        ]
        for path in [*self._saves.glob("*-learners.pt"), *self._saves.glob("*-players.pt")]:
            if path not in kept:
                path.unlink()
        self._number = number

    def learner_states(self, manifest: dict[str, Any]) -> dict[str, Any]:
        return dict(
            storage.read_tensors(self._file(manifest["save"], "learners"), "learners")["states"]
        )

    def players(self, manifest: dict[str, Any]) -> dict[str, Any]:
        """The encoded `result` and `learners` of a save."""
        return storage.read_tensors(self._file(manifest["save"], "players"), "players")

    def unlisted_menagerie(self, task: Task) -> list[Entry]:
        """The players that a user has put in `menagerie/` for a new run to start among."""
        if any(self.path.glob("*_iterations.pt")):
            raise SelfplayError(
                f"{self.path} has checkpoints but no {MANIFEST}, so it cannot resume; "
                "start a new run in another folder (--init takes a checkpoint's weights)"
            )
        if (self._saves / ".begun").exists():  # then they are of a start that was cut short
            return []
        entries = []
        for path in self.path.glob("menagerie/**/*.pt"):
            player, episodes = read_player(path)
            player.check(task)
            entries.append(
                Entry(path.relative_to(self.path).as_posix(), "archived", episodes, None)
            )
        if not entries:
            storage.write_text(self._saves / ".begun", "")
        return sorted(entries, key=lambda entry: (entry.episodes, entry.id))

    def _file(self, number: int, kind: str) -> Path:
        return self._saves / f"{number}-{kind}.pt"
