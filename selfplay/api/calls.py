"""The calls that users make: each accepts names, paths or objects, and hands over to one part."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from selfplay.adapters.make import GameLike, canonical, make_task, needs_import
from selfplay.api.responses import lower_bound
from selfplay.base import remote
from selfplay.base.errors import SelfplayError
from selfplay.base.pools import open_pool
from selfplay.evaluation.exploitability import Exploitability, exploitability
from selfplay.evaluation.game_tree import TreeTooLargeError, game_tree
from selfplay.evaluation.matches import Match, play_match, write_games
from selfplay.evaluation.ratings import Ranking, ranking, ranking_of_table
from selfplay.evaluation.results import Results
from selfplay.evaluation.table_file import read_table
from selfplay.methods.agent import Agent
from selfplay.methods.scheme import Scheme
from selfplay.pictures import film
from selfplay.players.player import Player
from selfplay.rollouts.episodes import Episodes
from selfplay.rules.game import Game
from selfplay.rules.task import Task
from selfplay.store.loading import PlayerLike, Source, load
from selfplay.store.run import Run
from selfplay.training.loop import Callback, run_plan
from selfplay.training.plan import make_plan

MAX_RANKED = 1000


def train(
    game: GameLike,
    agent: str | Agent = "ppo",
    scheme: str | Scheme = "naive",
    *,
    out: Source | None = None,
    settings: Mapping[str, Any] | None = None,
    callbacks: Sequence[Callback] = (),
    quiet: bool = False,
    **options: Any,
) -> Run:
    """Train by self-play in the folder `out`, or resume the run that is there.

    The budget is `episodes=` or `time=` (seconds, or text such as "5m"), as a total across
    resumes. docs/runs.md lists the other `options`, such as `seed`, `init` and `workers`.
    `settings` reaches the parts, as in {"agent.learning_rate": 1e-3}. Each callback gets the
    `Context` after each iteration.
    """
    folder = None if out is None else remote.local(out)
    chosen = {key: value for key, value in options.items() if value is not None}
    plan = make_plan(game, agent, scheme, folder, {**(settings or {}), **chosen})
    with open_pool(plan.options.workers, plan.options.ray) as pool:
        return run_plan(plan, callbacks, quiet, pool)


def match(
    *players: PlayerLike | Task | Sequence[PlayerLike],
    task: GameLike = None,
    games: int = 1000,
    seed: int = 0,
    opening_moves: int | None = None,
    save_games: Source | None = None,
    record: Source | None = None,
) -> Match:
    """Play two players, or one for each seat, against each other; the task may follow them.

    By default the task is the one that the players trained on, and games begin with a few random
    moves only if the players would otherwise repeat one game. `save_games` is a file for a line
    of JSON a game, whose `moves` go to `task.replay`. `record` is a GIF to film the first game in.
    """
    listed: list[Any] = []
    for given in players:
        listed += given if isinstance(given, list | tuple) else [given]
    if task is None and listed and isinstance(listed[-1], Task | Game):
        task = listed.pop()
    seated = [load(player) for player in listed]
    played = _task(task, seated)

    def keep(names: list[list[str]], episodes: Episodes) -> None:
        if save_games is not None:
            write_games(Path(save_games).expanduser(), played, names, episodes)
        if record is not None:
            film.record(record, played, episodes.games()[0], names[0])

    watch = None if save_games is record is None else keep
    return play_match(played, seated, games, _generator(seed), opening_moves, None, watch)


def rank(
    players: Sequence[PlayerLike],
    task: GameLike = None,
    *,
    games: int = 200,
    seed: int = 0,
) -> Ranking:
    """Play `games` between each pair, and give the winrate matrix, Nash averaging and Elo."""
    if not 1 <= len(players) <= MAX_RANKED:
        raise SelfplayError(f"rank takes 1 to {MAX_RANKED} players, got {len(players)}")
    if not 2 <= games <= 1_000_000:
        raise SelfplayError(f"games must be from 2, one in each seat, to 1,000,000; got {games}")
    named, seen = {}, Counter[str]()
    for player in map(load, players):
        seen[player.name] += 1
        named[player.name + (f" ({seen[player.name]})" if seen[player.name] > 1 else "")] = player
    own_seed = int(_generator(seed).integers(2**63))
    results = Results(_task(task, list(named.values())), named.__getitem__, own_seed)
    return ranking(results, list(named), games)


def rank_table(table: Source | ArrayLike, *, games: int | None = None) -> Ranking:
    """Rate a table from elsewhere, or a CSV file of one: winrates or zero-sum payoffs.

    With the `games` that each pair played, Elo gets its intervals.
    """
    if games is not None and games < 1:
        raise SelfplayError(f"games must be 1 or more, got {games}")
    if isinstance(table, str | PathLike):
        return ranking_of_table(*read_table(Path(table).expanduser()), games)
    values = np.atleast_2d(np.array(table, float))
    return ranking_of_table([str(at + 1) for at in range(len(values))], values, games)


def exploit(
    player: PlayerLike,
    task: GameLike = None,
    *,
    episodes: int | None = None,
    time: float | str | None = None,
    agent: str = "ppo",
    responses: int = 1,
    games: int = 1000,
    seed: int = 0,
    quiet: bool = True,
) -> Exploitability:
    """The player's exploitability: exact if it can be, and otherwise a lower bound.

    For the bound, `agent` trains `responses` best responses a seat, each for `episodes` or `time`
    (15 seconds by default), and the best plays `games`.
    """
    played = _task(task, [seated := load(player)])
    with suppress(TreeTooLargeError):
        if seated.exact_policy:
            return exploitability(game_tree(played), seated)
    own_seed, budget = int(_generator(seed).integers(2**31)), {"episodes": episodes, "time": time}
    return lower_bound(played, seated, agent, responses, games, own_seed, quiet=quiet, **budget)


def _generator(seed: int) -> np.random.Generator:
    if seed < 0:
        raise SelfplayError(f"seed must be 0 or more, got {seed}")
    return np.random.default_rng(seed)


def _task(given: GameLike, players: Sequence[Player]) -> Task:
    task = task_for(players, given) if given is None or isinstance(given, str) else make_task(given)
    for player in players:
        player.check(task)
    return task


def task_for(players: Sequence[Player], name: str | None = None, /, **settings: Any) -> Task:
    """The named game or the players' own, with the settings that they trained on as defaults."""
    trained = next((player.game for player in players if player.game), None)
    if name is None:
        if trained is None:
            raise SelfplayError("these players suit any game, so name one with --game (or task=)")
        if needs_import(trained.name):  # a file alone never imports anything
            raise SelfplayError(f"name the plug-in game to load it: --game {trained.name}")
        name = trained.name
    same = trained is not None and canonical(name) == trained.name
    stored = dict(trained.settings) if trained and same else {}
    wrappers = [stored.pop(key) for key in list(stored) if key.lower() == "wrappers"]
    if any(wrappers) and "wrappers" not in settings:
        again = f"--set 'game.wrappers=[{', '.join(wrappers[0])}]'"
        raise SelfplayError(f"name the game's wrappers to load them: {again}, or make the task")
    return make_task(name, **stored | settings)
