"""Time, and the whole process's peak memory, at the usual size and at ten times that."""

from forks import forked, here, training

import selfplay
from selfplay.players.files import save_player

SLACK = 1.2  # for timing noise, on a growth of tenfold
ONE_BATCH = {"agent__games_per_iteration": 2048}


def episodes(scale, folder):
    return training("connect4", "ppo", "delta-uniform", 40_000 * scale, folder, **ONE_BATCH)


def menagerie(scale, folder):
    player = selfplay.load(folder.with_name("warm"))
    for at in range(1000 * scale):
        save_player(player, folder / f"menagerie/{at}.pt", at)
    return training("connect4", "ppo", "full-history", 40_000, folder, **ONE_BATCH)


def parallel_games(scale, folder):
    games = 4096 * scale
    return training("connect4", "ppo", "naive", 4 * games, folder, agent__games_per_iteration=games)


def run(scratch):
    here(training("connect4", "ppo", "delta-uniform", 4096, scratch / "warm", **ONE_BATCH))
    for job in (episodes, menagerie, parallel_games):
        usual, large = (forked(job(n, scratch / f"{job.__name__}-{n}")) for n in (1, 10))
        assert usual.status == large.status == 0, (usual, large)
        times, sizes = (usual.seconds, large.seconds), (usual.megabytes, large.megabytes)
        yield "{}: {:.1f} s to {:.1f} s, {:.0f} MB to {:.0f} MB".format(
            job.__name__, *times, *sizes
        )
        assert all(after <= 10 * SLACK * before for before, after in (times, sizes))
