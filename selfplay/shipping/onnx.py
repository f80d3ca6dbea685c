"""Writes a player as an ONNX model that describes its own inputs and outputs."""

import json
import logging
import warnings
from pathlib import Path
from typing import Any

import torch

from selfplay.algorithms.afterstate.player import AfterstatePlayer
from selfplay.base import storage
from selfplay.base.errors import SelfplayError, required
from selfplay.players.mixture import Mixture
from selfplay.players.network import NetworkPlayer
from selfplay.players.player import GameInfo, Player
from selfplay.players.simple import RandomPlayer
from selfplay.shipping.graph import AfterstateModel, MixtureStep, Model, NetworkStep, RandomStep
from selfplay.store.loading import PlayerLike, Source, load

OPSET = 18
MEANINGS = {
    "observation": "what the seat to move sees, as Position.observation gives it",
    "legal": "true for each action that the seat may take; at least one must be",
    "memory": "zeros at a seat's first decision of a game, and after that its last next_memory",
    "seat": "the seat to move, from 0",
    "previous_action": "what this seat played at its last decision; 0 at its first",
    "afterstate": "what the seat that moved sees just after its turn, before any luck",
    "next": "who moves there: 0 for chance, 1 for another seat, 2 for the same seat",
    "policy": "the probability of each action; 0 where it is illegal",
    "value": "the return that the seat expects from here on, in the game's units",
    "next_memory": "keep it for this seat's next decision in this game",
}
VECTOR_MEANINGS = {
    "legal": "laid out like policy: true for each option and real that the seat has",
    "policy": "each choice's probabilities, then the reals' means, then their standard deviations",
}


def export(player: PlayerLike, path: Source) -> dict[str, Any]:
    """Write the model to `path`, and its description into it and to `path` + ".json".

    The player's temperature is built in. Gives the description.
    """
    player = load(player)
    path = Path(path).expanduser()
    if path.suffix.lower() != ".onnx":
        raise SelfplayError(f"the model's file must end in .onnx, unlike '{path}'")
    step = None if isinstance(player, AfterstatePlayer) else _step(player)
    game = player.game
    if game is None:
        raise SelfplayError(f"{player.name} was made for no game, so its inputs are unknown")
    module: torch.nn.Module
    if step is None:
        assert isinstance(player, AfterstatePlayer)
        module = AfterstateModel(player.network)
        inputs = {"afterstate": torch.zeros(2, *game.observation), "next": torch.zeros(2).long()}
        names = ["value"]
    else:
        module = Model(step)
        inputs = _examples(step, game)
        names = ["policy", "value", "next_memory"]
    outputs = dict(zip(names, module(inputs), strict=False))
    meanings = MEANINGS | (VECTOR_MEANINGS if game.controls else {})
    description = {
        "format": "selfplay-onnx",
        "version": 1,
        "player": player.describe() | {"seats": list(player.seats) if player.seats else None},
        "game": _describe_game(game),
        "inputs": _describe(inputs, meanings),
        "outputs": _describe(outputs, meanings),
    }
    text = json.dumps(description, indent=2)
    model = _convert(player, module.eval(), inputs, list(outputs))
    model.metadata_props.add(key="selfplay", value=text)
    for port in (*model.graph.input, *model.graph.output):
        port.doc_string = meanings[port.name]
    storage.write(path, lambda file: file.write(model.SerializeToString()))
    storage.write_text(path.with_name(f"{path.name}.json"), text + "\n")
    return description


def _step(player: Player) -> NetworkStep | MixtureStep:
    if not isinstance(player, Mixture):
        return _network(player)
    rows = [player.members(seat) for seat in range(len(player.weights))]
    members = list({id(member): member for row in rows for _, member in row}.values())
    if len(members) == 1 or player.game is None:
        return _network(members[0])
    weights = [[sum(w for w, each in row if each is member) for member in members] for row in rows]
    steps = [RandomStep() if type(each) is RandomPlayer else _network(each) for each in members]
    mixture = MixtureStep(steps, torch.tensor(weights, dtype=torch.float32), player.game.actions)
    if mixture.follows and player.game.controls:
        raise SelfplayError(
            f"{player.name} is a mixture whose actions are vectors, which no one distribution "
            "describes; export its members from the run's menagerie"
        )
    return mixture


def _network(player: Player) -> NetworkStep:
    player = player.without_code()
    if not (isinstance(player, NetworkPlayer) and type(player).begin is NetworkPlayer.begin):
        raise SelfplayError(
            f"{player.name} decides by code, and only networks and mixtures of them can be exported"
        )
    if player.searches:
        raise SelfplayError(
            "search needs the game's rules, which a model does not hold; to export the network "
            f"alone, load {player.name} with simulations=0"
        )
    return NetworkStep(player)


def _examples(step: NetworkStep | MixtureStep, game: GameInfo) -> dict[str, torch.Tensor]:
    """A batch of two, since tracing takes a size of one to be fixed."""
    inputs = {
        "observation": torch.zeros(2, *game.observation),
        "legal": torch.ones(2, game.actions, dtype=torch.bool),
    }
    if step.width:
        inputs["memory"] = torch.zeros(2, step.width)
    if isinstance(step, MixtureStep):
        names = ["seat", "previous_action"] if step.follows else ["seat"]
        inputs |= {name: torch.zeros(2, dtype=torch.int64) for name in names}
    return inputs


def _describe_game(game: GameInfo) -> dict[str, Any]:
    described = {"name": game.name, "version": game.version, "settings": game.settings}
    if game.controls:
        described["controls"] = game.controls.given()
    if game.coding:
        described["spaces"] = game.coding.given()
    return described


def _describe(tensors: dict[str, torch.Tensor], meanings: dict[str, str]) -> dict[str, Any]:
    return {
        name: {
            "type": str(tensor.dtype).removeprefix("torch."),
            "shape": ["batch", *tensor.shape[1:]],
            "meaning": meanings[name],
        }
        for name, tensor in tensors.items()
    }


def _convert(
    player: Player, model: torch.nn.Module, inputs: dict[str, torch.Tensor], outputs: list[str]
) -> Any:
    required("onnxscript", "onnx")
    # The exporter's remarks are about torch's own insides, such as the absence of torchvision.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    batch = torch.export.Dim("batch")
    shapes = ({name: {0: batch} for name in inputs},)
    try:
        with warnings.catch_warnings(action="ignore"):
            traced = torch.export.export(model, (inputs,), dynamic_shapes=shapes)
            program = torch.onnx.export(
                traced, input_names=list(inputs), output_names=outputs, dynamic_shapes=shapes,
                opset_version=OPSET, verbose=False,
            )  # fmt: skip
    except Exception as error:  # a user's own body can fail to trace with many kinds of error
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise SelfplayError(
            f"torch cannot export the network of {player.name}: {cause:.300} (a body must not "
            "branch on its input's values, and must use x.shape[0] for len(x))"
        ) from error
    assert program is not None
    proto = program.model_proto
    for node in proto.graph.node:  # tracebacks, with the paths of this machine
        node.ClearField("metadata_props")
    return proto
