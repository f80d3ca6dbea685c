"""Whom a person can play: the player that they named, and the past players of its run."""

from contextlib import suppress
from pathlib import Path

from selfplay.base.errors import SelfplayError
from selfplay.players.player import Player
from selfplay.store.loading import load, run_of


class Opponents:
    """They are chosen by number, so that a page never names a file. 0 is the player itself."""

    def __init__(
        self,
        player: Player,
        source: str = "",
        temperature: float | None = None,
        device: str = "cpu",
    ) -> None:
        self._player = player
        self._temperature = temperature
        self._device = device
        self._files: list[Path] = []
        self.labels = [("", player.name)]  # (group, name)
        if not (source and player.game):  # random, mcts:N and bots were never trained
            return
        with suppress(SelfplayError):  # a file on its own has no past
            run = run_of(source)
            self._files = [*run.checkpoints.values(), *run.menagerie]
            self.labels += [("Checkpoints", f"After {at:,} games") for at in run.checkpoints]
            self.labels += [("Menagerie", f"{f.parent.name}/{f.stem}") for f in run.menagerie]

    def __getitem__(self, number: int) -> Player:
        if not 0 <= number < len(self.labels):
            raise SelfplayError(f"there is no opponent {number}; choose 0-{len(self.labels) - 1}")
        if number == 0:
            return self._player
        return load(self._files[number - 1], temperature=self._temperature, device=self._device)
