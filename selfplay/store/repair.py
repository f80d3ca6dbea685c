"""Lets a run go on although some of its stored players are damaged or missing."""

from pathlib import Path
from typing import Any

from selfplay.base import storage
from selfplay.base.errors import DamagedFile, SelfplayError
from selfplay.base.messages import say
from selfplay.networks import tensor_files

Listed = dict[str, Any]  # an `Entry`, as a manifest holds it


def without_damaged(folder: Path, manifest: dict[str, Any]) -> dict[str, Any]:
    """`manifest`, mended. A checkpoint is dropped, and any other player gets a stand-in.

    A scheme's state names its players, and so needs a file under each name.
    """
    menagerie = manifest["menagerie"]
    kept = [entry for entry in menagerie["players"] if entry["kept"]]
    damaged = {entry["id"] for entry in kept if not _is_whole(folder / entry["id"])}
    whole = [entry for entry in kept if entry["id"] not in damaged]
    players = []
    for entry in menagerie["players"]:
        if entry["id"] not in damaged:
            players.append(entry)
        elif entry["role"] == "checkpoint":
            say(f"Warning: going on without {folder / entry['id']}.")
        else:
            players.append(_stood_in_for(entry, whole, folder))
    results = [tally for tally in menagerie["results"] if not damaged & set(tally["lineup"])]
    history = _without_weights(manifest["history"], kept, damaged)
    return manifest | {
        "menagerie": menagerie | {"players": players, "results": results},
        "history": history,
    }


def _is_whole(path: Path) -> bool:
    try:
        tensor_files.read_tensors(path, "player")
    except DamagedFile:
        return False
    return True


def _stood_in_for(entry: Listed, whole: list[Listed], folder: Path) -> Listed:
    """Copies in the player that is most like it: of its role and learner, and nearest in age."""
    if not whole:
        raise SelfplayError(f"no player in {folder} is whole; start a new run in another folder")

    def unlikeness(other: Listed) -> tuple[bool, bool, int]:
        apart = abs(other["episodes"] - entry["episodes"])
        return other["role"] != entry["role"], other["learner"] != entry["learner"], apart

    stand_in = min(whole, key=unlikeness)["id"]
    storage.write_bytes(folder / entry["id"], (folder / stand_in).read_bytes())
    say(f"Warning: going on without {folder / entry['id']}; a copy of {stand_in} stands in for it.")
    return entry | {"tags": entry["tags"] | {"copy_of": stand_in}}


def _without_weights(history: list[Listed], kept: list[Listed], damaged: set[str]) -> list[Listed]:
    """A point's Nash weights go by the order of the checkpoints, so a dropped one's must go."""
    checkpoints = [entry for entry in kept if entry["role"] == "checkpoint"]
    dropped = {entry["episodes"] for entry in checkpoints if entry["id"] in damaged}
    points = [dict(point) for point in history if point["episodes"] not in dropped]
    for point in points:
        if "nash" in point:
            pairs = zip(point["nash"], checkpoints, strict=False)
            point["nash"] = [weight for weight, entry in pairs if entry["id"] not in damaged]
    return points
