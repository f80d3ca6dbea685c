"""A run's folder. One manifest, written last, commits a save; whatever it omits is ignored."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock, Timeout

from selfplay.base import storage
from selfplay.base.errors import DamagedFile, SelfplayError
from selfplay.base.messages import say
from selfplay.base.storage import MANIFEST
from selfplay.networks import tensor_files
from selfplay.players.files import encode, read_player
from selfplay.players.player import Player
from selfplay.rules.task import Task
from selfplay.store.menagerie import SKIP_DAMAGED, Entry

T = TypeVar("T")
Manifest = dict[str, Any]


@dataclass(frozen=True)
class Save:
    manifest: Manifest
    learner_states: dict[str, Any]  # each one's `state_dict`, by name


@contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Keep other processes from training in `folder`. The lock dies with its process."""
    with storage.writing(folder):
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
    """Keeps two saves, so that a damaged newest one is not the end of the run."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._saves = path / "saves"
        self._newest = 0  # the number of the last save
        self._last_whole = 0  # and of the last that could be read
        self._fell_back = False  # whether that one had to stand in for a damaged one

    def exists(self) -> bool:
        return (self.path / MANIFEST).is_file()

    def manifest(self) -> Manifest:
        return self._newest_whole(lambda _: None)[0]

    def resumable(self, skip_damaged: bool = False) -> Save:
        """The newest save that is whole, or with `skip_damaged` whole but for its checkpoint."""

        def read(manifest: Manifest) -> dict[str, Any]:
            self._read(manifest, "players")
            listed = manifest["menagerie"]["players"]
            checkpoints = [self.path / e["id"] for e in listed if e["role"] == "checkpoint"]
            # One that was moved away can be put back.
            if checkpoints and checkpoints[-1].exists() and not skip_damaged:
                tensor_files.read_tensors(checkpoints[-1], "player")
            return dict(self._read(manifest, "learners")["states"])

        try:
            manifest, states = self._newest_whole(read)
        except DamagedFile as fault:
            remedy = "start a new run in another folder, with --init and this one"
            if str(self._saves) not in str(fault):
                raise DamagedFile(f"{fault}; {SKIP_DAMAGED}") from fault
            raise DamagedFile(f"{fault}, so the run cannot resume; {remedy}") from fault
        if self._fell_back:  # so that readers agree with the trainer from here on
            storage.write_json(self.path / MANIFEST, "run", manifest)
        return Save(manifest, states)

    def players(self) -> dict[str, Any]:
        """The encoded `result` and `learners` of the newest save."""
        return self._newest_whole(lambda manifest: self._read(manifest, "players"))[1]

    def commit(
        self,
        manifest: Manifest,
        states: Mapping[str, Any],
        result: Player,
        learners: Mapping[str, Player],
    ) -> None:
        number = self._newest + 1
        encoded = {name: encode(player) for name, player in learners.items()}
        same = [encoded[name] for name, player in learners.items() if player is result]
        players = {"result": same[0] if same else encode(result), "learners": encoded}
        tensor_files.write_tensors(
            self._file(number, "learners.pt"), "learners", {"states": states}
        )
        tensor_files.write_tensors(self._file(number, "players.pt"), "players", players)
        copy = self._file(number, MANIFEST)
        storage.write_json(copy, "run", manifest | {"save": number})
        storage.write_bytes(self.path / MANIFEST, copy.read_bytes())
        for path in self._saves.glob("[0-9]*-*"):
            if _number(path) not in (number, self._last_whole):
                path.unlink()
        self._newest = number
        self._last_whole = number

    def unlisted_menagerie(self, task: Task) -> list[Entry]:
        """The players that a user has put in `menagerie/` for a new run to start among."""
        if any(self.path.glob("*_iterations.pt")):
            raise SelfplayError(
                f"{self.path} has checkpoints but no {MANIFEST}, so it cannot resume; "
                "start a new run in another folder (--init takes a checkpoint's weights)"
            )
        if (self._saves / ".begun").exists():  # then an interrupted start wrote them, not a user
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

    def _newest_whole(self, read: Callable[[Manifest], T]) -> tuple[Manifest, T]:
        """The newest save in which `read` meets no damaged file, and what it gave."""
        copies = sorted(self._saves.glob(f"[0-9]*-{MANIFEST}"), key=_number, reverse=True)
        faults: list[DamagedFile] = []
        for path in (self.path / MANIFEST, *copies):
            try:
                manifest = storage.read_json(path, "run")
                self._newest = max(self._newest, manifest["save"])
                content = read(manifest)
            except DamagedFile as fault:
                faults.append(fault)
                continue
            if faults:
                games = manifest["budget"]["episodes"]
                warning = f"Warning: {faults[0]}. Falling back to the save at {games:,} games."
                say(warning)
            self._last_whole = manifest["save"]
            self._fell_back = bool(faults)
            return manifest, content
        raise faults[0]

    def _read(self, manifest: Manifest, kind: str) -> dict[str, Any]:
        return tensor_files.read_tensors(self._file(manifest["save"], f"{kind}.pt"), kind)

    def _file(self, number: int, name: str) -> Path:
        return self._saves / f"{number}-{name}"


def _number(path: Path) -> int:
    return int(path.name.partition("-")[0])
