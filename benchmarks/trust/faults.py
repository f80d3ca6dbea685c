"""Each fault gives one message, and what was stored stays whole."""

import ctypes
import json
import os
import resource
import shutil
from functools import partial

import torch
from forks import forked, here, training
from kills import players

import selfplay


def resume(folder, episodes=16, **settings):
    small = {"agent__games_per_iteration": 2, "agent__network__width": 8, "save_every": 0}
    return training("kuhn", "ppo", "delta-uniform", episodes, folder, **small | settings)


def newest(folder, name):
    return folder / f"saves/{json.loads((folder / 'manifest.json').read_text())['save']}-{name}"


def cut(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    return path


def flip(path):
    data = bytearray(path.read_bytes())
    data[data.index(b"selfplay-")] ^= 1
    path.write_bytes(data)


def full_disk(folder):
    number = int(newest(folder, "").name[:-1]) + 1
    (folder / f"saves/.{number}-learners.pt.partial").symlink_to("/dev/full")
    return resume(folder), "No space left on device"


def no_file_can_grow(folder):
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (100, 100))
    return resume(folder), "cannot write", limit


def read_only_folder(folder):
    def obey_permissions():  # root would not
        header, nothing = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
        assert ctypes.CDLL(None).capset(header, nothing) == 0

    for path in (folder, *folder.rglob("*")):
        path.chmod(0o555)
    return resume(folder), "Permission denied", obey_permissions


def truncated_player(folder):
    return ["exploit", cut(shutil.copy(folder / "8_iterations.pt", folder / "cut.pt"))], "damaged"


def foreign_file(folder):
    torch.save(torch.nn.Linear(2, 2), folder / "theirs.pt")
    return ["exploit", folder / "theirs.pt"], "not a selfplay player"


def newer_format(folder):
    torch.save(torch.load(folder / "8_iterations.pt") | {"version": 99}, folder / "future.pt")
    return ["exploit", folder / "future.pt"], "upgrade selfplay"


def player_of_another_game(folder):
    return ["match", folder, "random", "--game", "leduc"], "plays kuhn"


def diverging_loss(folder):
    return resume(folder / "wild", agent__learning_rate=1e30), "lower agent.learning_rate"


def experiment(text, message):
    def fault(folder):
        (folder / "big.yaml").write_text(text)
        return ["train", folder / "big.yaml"], message

    return fault


def large_table(folder):
    (folder / "big.csv").write_text(("0," * 1500 + "0\n") * 1501)
    return ["rank", "--table", folder / "big.csv"], "1,000"


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 12))
REFUSED = {
    fault.__name__.replace("_", " "): fault
    for fault in (
        full_disk, no_file_can_grow, read_only_folder, truncated_player, foreign_file, newer_format,
        player_of_another_game, diverging_loss, large_table,
    )
} | {
    "large experiment": experiment("# padding\n" * 200_000, "too large"),
    "deep experiment": experiment("a: " + "[" * 10_000, "20 levels"),
    "aliased experiment": experiment(LAUGHS, "100,000 values"),
    "large search": lambda _: (["match", "mcts:2000000", "random", "--game", "othello"], "1000000"),
}  # fmt: skip
SURVIVED = {
    "truncated learners": lambda folder: cut(newest(folder, "learners.pt")),
    "one wrong bit": lambda folder: flip(newest(folder, "players.pt")),
    "deleted save": lambda folder: newest(folder, "learners.pt").unlink(),
    "truncated manifest": lambda folder: cut(folder / "manifest.json"),
    "truncated checkpoint": lambda folder: cut(folder / "8_iterations.pt"),
}


def one_line(ended, status, message):
    assert ended.status == status and ended.errors.count("\n") == 1, ended
    assert message in ended.errors, ended
    return f"{ended.seconds:.1f} s  {ended.errors.strip():.150}"


def run(scratch):
    os.chdir(scratch)  # for short messages
    here(resume(whole := scratch / "whole", 8))
    listed = set(players(whole))

    def copy(name):
        return shutil.copytree(whole, scratch / name.replace(" ", "-")).relative_to(scratch)

    for name, fault in REFUSED.items():
        words, message, *before = fault(folder := copy(name))
        yield f"{name}: {one_line(forked(words, *before), 2, message)}"
        for path in (folder, *folder.rglob("*")):
            path.chmod(0o755)
        assert set(players(folder)) >= listed
        assert forked(resume(folder)).status == 0
        if (folder / "wild").exists():
            assert selfplay.exploit(folder / "wild").exploitability < 1  # and so not NaN

    lost = selfplay.Run.open(folder := copy("missing")).menagerie[-1]
    lost.rename("aside.pt")
    yield f"missing player: {one_line(forked(resume(folder)), 2, 'put it back')}"
    os.rename("aside.pt", lost)  # noqa: PTH104
    assert forked(resume(folder)).status == 0

    for name, damage in SURVIVED.items():
        damage(folder := copy(name))
        yield f"{name}: {one_line(forked(resume(folder, 8)), 0, 'Falling back')}"
        assert set(players(folder)) == listed
        assert selfplay.exploit(folder) == selfplay.exploit(whole)
    os.chdir(scratch.parent)
