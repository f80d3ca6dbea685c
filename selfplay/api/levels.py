"""`levels`: one player, weakened to given winrates by a higher temperature."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from selfplay.adapters.make import GameLike
from selfplay.api.arguments import checked_task, seeded_generator
from selfplay.base.calls import with_checked_numbers
from selfplay.base.errors import SelfplayError
from selfplay.evaluation.matches import Match, play_match
from selfplay.players.files import save_player
from selfplay.store.loading import PlayerLike, Source, load

#: How far each default level lies from random play towards the player's best.
USUAL_LEVELS = {"easy": 0.25, "medium": 0.6, "hard": 1.0}
COLDEST, WARMEST = 1e-3, 1e3  # temperatures; for action values, in units of reward
BISECTIONS = 10
MOST_LEVELS = 20


@dataclass(frozen=True)
class Level:
    name: str
    file: str
    temperature: float
    wanted: float  # the score against the reference
    score: float  # on fresh games
    interval: tuple[float, float]
    reachable: bool  # if not, this is the nearest level


@dataclass(frozen=True)
class Levels:
    reference: str
    levels: list[Level]


@with_checked_numbers
def levels(
    player: PlayerLike,
    out: Source,
    winrates: Mapping[str, float] | None = None,
    *,
    against: PlayerLike = "random",
    task: GameLike = None,
    games: int = 1000,
    seed: int = 0,
) -> Levels:
    """Write `out`/NAME.pt for each of `winrates`: a player with that score `against` a reference.

    By default they are easy, medium and hard, spread between random play and the player's best.
    """
    strong = load(player)
    reference = load(against)
    task = checked_task(task, [strong, reference])
    if not task.contest or len(task.teams) < 2:
        raise SelfplayError(f"levels need a rival to beat, and {task.name} has none")
    if "temperature" not in strong.describe():
        raise SelfplayError(f"{strong.name} has no temperature to raise; give a trained player")
    _check(winrates or {})
    tuning_seed, fresh_seed = seeded_generator(seed).integers(2**63, size=2).tolist()
    network = strong.sole_network()
    plays_by_action_values = network is not None and network.layout.head in ("q", "dueling")
    unit = task.reward_unit if plays_by_action_values else 1.0

    def played(temperature: float, seed: int = tuning_seed) -> Match:
        # Every temperature meets the same luck, so that the score falls smoothly with it.
        players = [strong.using(temperature=temperature * unit), reference]
        return play_match(task, players, games, seeded_generator(seed), opening=0)

    best = played(COLDEST).score
    worst = played(WARMEST).score
    if not winrates:
        winrates = {name: worst + share * (best - worst) for name, share in USUAL_LEVELS.items()}
    made = []
    for name, wanted in winrates.items():
        if wanted >= best:
            temperature = COLDEST
        else:
            temperature = _bisected(lambda each: played(each).score, wanted)
        file = Path(out).expanduser() / f"{name}.pt"
        save_player(strong.using(temperature=temperature * unit), file)
        fresh = played(temperature, fresh_seed)
        reachable = worst - 1e-9 <= wanted <= best + 1e-9
        made.append(
            Level(
                name, str(file), temperature * unit, wanted, fresh.score, fresh.interval, reachable
            )
        )
    return Levels(reference.name, made)


def _check(winrates: Mapping[str, float]) -> None:
    if len(winrates) > MOST_LEVELS:
        raise SelfplayError(f"there can be {MOST_LEVELS} levels at most, got {len(winrates)}")
    for name, wanted in winrates.items():
        if not re.fullmatch(r"\w[\w -]*", name):
            raise SelfplayError(f"a level's name is its file's, so '{name}' needs plain letters")
        if not (isinstance(wanted, int | float) and 0 <= wanted <= 1):
            raise SelfplayError(f"the winrate of {name} must be from 0 to 1, got {wanted!r}")


def _bisected(score: Callable[[float], float], wanted: float) -> float:
    cold = COLDEST
    warm = WARMEST
    for _ in range(BISECTIONS):
        middle = math.sqrt(cold * warm)
        if score(middle) > wanted:
            cold = middle
        else:
            warm = middle
    return float(f"{math.sqrt(cold * warm):.3g}")
