"""What runs have stored, for comparing."""

import json

import torch


def plain(value):
    if isinstance(value, dict):
        timed = ("seconds", "save", "given")
        return {key: plain(inner) for key, inner in value.items() if key not in timed}
    if isinstance(value, list | tuple):
        return [plain(inner) for inner in value]
    return value.numpy().tobytes() if isinstance(value, torch.Tensor) else value


def contents(folder):
    """Everything that a run has committed, but for clock readings."""
    manifest = json.loads((folder / "manifest.json").read_text())
    files = [f"saves/{manifest['save']}-{kind}.pt" for kind in ("learners", "players")]
    files += [player["id"] for player in manifest["menagerie"]["players"] if player["kept"]]
    return plain([manifest, *(torch.load(folder / file) for file in files)])


def snapshot(folder):
    return {p: p.read_bytes() for p in folder.rglob("*") if p.is_file() and p.name != ".lock"}


def stop_at(episodes):
    return [lambda context: context.episodes >= episodes and context.stop()]
