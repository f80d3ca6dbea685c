"""A stored run, for reading."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

from selfplay.base import remote
from selfplay.base.errors import DamagedFile, SelfplayError, unknown
from selfplay.base.messages import say
from selfplay.players.files import decode, read_player
from selfplay.players.player import Player
from selfplay.store.menagerie import Entry, Role
from selfplay.store.run_folder import RunFolder


@dataclass(frozen=True)
class Run:
    """A run as of its last save. It can stand wherever its path can."""

    path: Path
    episodes: int
    seconds: float
    finished: str | None  # why it ended; None if there is budget left
    history: list[dict[str, Any]] = field(repr=False)  # what was measured, at each checkpoint
    _manifest: dict[str, Any] = field(repr=False)

    @staticmethod
    def open(path: str | PathLike[str]) -> Run:
        folder = remote.local(path)
        manifest = RunFolder(folder).manifest()
        budget = manifest["budget"]
        return Run(
            path=folder,
            episodes=budget["episodes"],
            seconds=budget["seconds"],
            finished=budget["finished"],
            history=manifest["history"],
            _manifest=manifest,
        )

    def __fspath__(self) -> str:
        return str(self.path)

    @property
    def settings(self) -> dict[str, Any]:
        """The `names`, and the `game`, `agent`, `scheme` and `options` settings, as chosen."""
        return dict(self._manifest["given"])

    @property
    def decisions(self) -> int:
        """Those that its learners have made in training."""
        return int(self._manifest["budget"]["decisions"])

    @property
    def learners(self) -> list[str]:
        return list(self._manifest["resolved"]["agents"])

    @property
    def checkpoints(self) -> dict[int, Path]:
        """Player files by episode."""
        return {entry.episodes: self.path / entry.id for entry in self._entries("checkpoint")}

    @property
    def menagerie(self) -> list[Path]:
        """The archived players' files, oldest first."""
        return [self.path / entry.id for entry in self._entries("archived")]

    @property
    def scheme_state(self) -> dict[str, Any]:
        """What the scheme remembers, such as PSRO's `statistics`."""
        return dict(self._manifest["scheme"])

    def results(self, prefix: str = "") -> list[dict[str, Any]]:
        """The tally of each line-up of the run's players; `prefix` goes on their ids."""
        stored = self._manifest["menagerie"]["results"]
        return [tally | {"lineup": [prefix + id for id in tally["lineup"]]} for tally in stored]

    def archived(self) -> Iterator[tuple[int, Player]]:
        """The archived players one at a time, each with the episodes that it had trained for."""
        for path in self.menagerie:
            player, episodes = read_player(path)
            yield episodes, player

    def player(
        self, learner: str | None = None, at: int | None = None, device: str = "cpu"
    ) -> Player:
        """The run's result, or one `learner`; now, or as stored `at` an episode."""
        if at is None:
            player = self._latest(learner, device)
        else:
            player = read_player(self._file_at(at, learner), device)[0]
        player.usual_game = self.game
        return player

    @property
    def game(self) -> tuple[str, dict[str, Any]]:
        """The name of its game, and the settings that it was given."""
        return self.settings["names"]["game"], self.settings["game"]

    def _latest(self, learner: str | None, device: str) -> Player:
        if learner is not None and learner not in self.learners:
            raise SelfplayError(unknown("learner", learner, self.learners))
        try:
            saved = RunFolder(self.path).players()
        except DamagedFile as fault:
            if not self.checkpoints:
                raise
            last = max(self.checkpoints)
            say(f"Warning: {fault}. Falling back to the checkpoint at {last:,} games.")
            player = read_player(self.checkpoints[last], device)[0]
        else:
            player = decode(saved["learners"][learner] if learner else saved["result"], device)
        player.name = remote.shown(self.path)
        return player

    def _file_at(self, at: int, learner: str | None) -> Path:
        if learner:
            entries = [entry for entry in self._entries("archived") if entry.learner == learner]
        else:  # a checkpoint comes later, and so takes the place of a player archived with it
            entries = self._entries("archived") + self._entries("checkpoint")
        stored = {entry.episodes: entry.id for entry in entries}
        if at not in stored:
            near = sorted(sorted(stored, key=lambda episodes: abs(episodes - at))[:12])
            raise SelfplayError(f"{self.path} has no player at episode {at}; nearest: {near}")
        return self.path / stored[at]

    def _entries(self, role: Role) -> list[Entry]:
        entries = (Entry(**entry) for entry in self._manifest["menagerie"]["players"])
        return [entry for entry in entries if entry.role == role and entry.kept]
