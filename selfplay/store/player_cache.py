"""Stored players that were used lately, kept in memory."""

from collections import OrderedDict
from pathlib import Path

from selfplay.players.files import read_player
from selfplay.players.player import Player

CACHED_PLAYERS = 64  # whatever their size
MOST_CACHED = 1024  # as long as their files together stay within `CACHED_BYTES`
CACHED_BYTES = 128 * 2**20


class PlayerCache:
    """Reads players from `folder` on demand, and drops those that have gone unused longest."""

    def __init__(self, folder: Path, device: str) -> None:
        self.folder = folder
        self.device = device
        self._players: OrderedDict[str, Player] = OrderedDict()  # the latest used comes last
        self._sizes: dict[str, int] = {}
        self._bytes = 0

    def get(self, id: str) -> Player:
        """`id` is the path of the player's file within the folder."""
        if id not in self._players:
            player, _ = read_player(self.folder / id, self.device)
            self.put(id, player)
        self._players.move_to_end(id)
        return self._players[id]

    def put(self, id: str, player: Player) -> None:
        """Keep `player`, which must be just what reading its file would give."""
        path = self.folder / id
        player.name = str(path)
        self._players[id] = player
        self._sizes[id] = path.stat().st_size
        self._bytes += self._sizes[id]
        while len(self._players) > self._capacity():
            dropped, _ = self._players.popitem(last=False)
            self._bytes -= self._sizes.pop(dropped)

    def _capacity(self) -> int:
        return CACHED_PLAYERS if self._bytes > CACHED_BYTES else MOST_CACHED
