"""Players as tensors and plain values, which need nothing else to load."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from selfplay import storage
from selfplay.errors import SelfplayError
from selfplay.networks import Layout, Network
from selfplay.player import GameInfo, Player
from selfplay.players.mixture import Mixture
from selfplay.players.network import NetworkPlayer
from selfplay.players.searching import PlayoutPlayer
from selfplay.players.simple import RandomPlayer
from selfplay.search.search import Search


def save_player(player: Player, path: Path, episodes: int = 0) -> None:
    storage.write_tensors(path, "player", {"episodes": episodes, "player": encode(player)})


def read_player(path: Path, device: str = "cpu") -> tuple[Player, int]:
    """The player, and the episodes that it had trained for."""
    content = storage.read_tensors(path, "player")
    try:
        player, episodes = decode(content["player"], device), int(content["episodes"])
    except (KeyError, TypeError, ValueError, RuntimeError) as error:
        raise SelfplayError(f"{path} does not hold a whole player: {error!r:.200}") from error
    player.name = str(path)
    return player, episodes


def encode(player: Player) -> dict[str, Any]:
    game = {"game": player.game and asdict(player.game)}
    match player:
        case NetworkPlayer(network=network):
            return game | {
                "kind": "network",
                "layout": network.layout.model_dump(mode="json"),
                "weights": {name: weight.cpu() for name, weight in network.state_dict().items()},
                "simulations": player.simulations,
                "temperature": player.temperature,
                "usual_temperature": player.usual_temperature,
            }
        case PlayoutPlayer(search=search, playout_steps=steps):
            return game | {"kind": "playouts", "search": search.model_dump(), "steps": steps}
        case Mixture(players=players, weights=weights):
            members = [encode(member) for member in players]
            return game | {"kind": "mixture", "members": members, "weights": weights.tolist()}
        case RandomPlayer():
            return game | {"kind": "random"}
    raise SelfplayError(f"a {type(player).__name__} cannot be stored in a player file")


def decode(data: dict[str, Any], device: str = "cpu") -> Player:
    game = data["game"] and GameInfo(**data["game"])
    match data["kind"]:
        case "network":
            network = Network(Layout(**data["layout"])).requires_grad_(False)
            network.load_state_dict(data["weights"])
            manner = {key: data[key] for key in ("simulations", "temperature", "usual_temperature")}
            return NetworkPlayer(network.to(device), game, **manner)
        case "playouts":
            return PlayoutPlayer(Search(**data["search"]), data["steps"], game)
        case "mixture":
            members = [decode(member, device) for member in data["members"]]
            return Mixture(members, np.array(data["weights"]))
        case "random":
            return RandomPlayer()
    raise SelfplayError(f"unknown kind of player '{data['kind']}'")
