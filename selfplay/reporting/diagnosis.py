"""From a run's measurements to a verdict, with its evidence and advice, in plain words."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, median
from typing import Any, Literal

import numpy as np

from selfplay.reporting import evidence
from selfplay.reporting.evidence import Circle
from selfplay.reporting.payoffs import Payoffs
from selfplay.training.yardstick import YARDSTICKS

Kind = Literal["early", "improving", "settled", "stalled", "worse", "cycling"]
History = Sequence[Mapping[str, Any]]

FEWEST = 3  # checkpoints, for a circle or a trend
FEWEST_TO_STALL = 5  # with fewer, finding no gain says little
CYCLIC = 0.4  # a table in which every later player always wins already has a third
FALL = 0.9  # exploitability has changed if it is below this share of what it was
RISE = 1.25  # or above this
# As shares of the stake:
NEGLIGIBLE = 0.01  # a lead, or an exploitability
NOTICEABLE = 0.05  # the narrowest win of a circle
NEAR = 0.1  # the exploitability of checkpoints in small circles

TITLES: dict[Kind, str] = {
    "early": "Too early to tell",
    "improving": "Still improving",
    "settled": "Settled near an equilibrium",
    "stalled": "Stalled",
    "worse": "Getting worse",
    "cycling": "Cycling",
}
ADVICE: dict[Kind, str] = {
    "early": "Train on, or measure more often with --set checkpoints=10.",
    "improving": "Train on. Once the budget is spent, repeat the command with a larger one.",
    "settled": "Nothing needs fixing: no opponent can win much from this player.",
    "stalled": (
        "Unless this is as good as the game allows, try a larger budget first, since learning "
        "rates usually fall towards the end of one; then a wider network, or another agent."
    ),
    "worse": "An earlier checkpoint may serve you better. Try a lower agent.learning_rate.",
    "cycling": (
        "More of the same training is unlikely to help. Train against a mixture of past players, "
        "as --scheme psro does, or damp the circles, as the defaults of --agent ppo do."
    ),
}
DILEMMA = (
    "Learners that each seek their own reward can all end up with less, so this may be the game's "
    "doing. If the seats share their reward, try a lower agent.learning_rate."
)
SMALL_CIRCLES = (
    "These circles cost little. Larger batches (agent.games_per_iteration) or a lower "
    "agent.learning_rate may tighten them."
)


@dataclass(frozen=True)
class Verdict:
    kind: Kind
    title: str
    findings: list[str]  # the deciding one first
    advice: str


@dataclass(frozen=True)
class Trend:
    direction: int  # 1 for better, -1 for worse, and 0 for no clear change
    finding: str


def yardsticks(history: History) -> list[str]:
    """The names of what was measured, the most telling first."""
    names = [*history[-1]] if history else []
    return [name for name in reversed(names) if name.startswith(YARDSTICKS)]


def diagnose(history: History, table: Payoffs | None) -> Verdict:
    """`history` begins with the untrained player. Without a `table`, only yardsticks count."""
    count = max(0, len(history) - 1)
    if count < FEWEST:
        few = f"A trend or a circle takes {FEWEST} checkpoints to see, and the run has {count}."
        so_far = [_since_the_start(history, name) for name in yardsticks(history) if count]
        return _verdict("early", [few, *so_far])

    trends = _trends(history, table)
    heading = trends[0].direction if trends else 0
    findings = [trend.finding for trend in trends]
    shape = _shape(table) if table else []
    if table:
        gained = _gained(history, table)
        if circles := _circles(history, table, gained, heading > 0):
            findings = [circles, *_width(history, table)]
        if not gained and yardsticks(history):
            findings.append("No yardstick shows a clear gain since the start.")
        if circles and _exploitable(_recent(history)) < NEAR * table.stake:
            title = "Cycling, close to an equilibrium"
            return Verdict("cycling", title, findings + shape, SMALL_CIRCLES)
        if circles:
            return _verdict("cycling", findings + shape)
        # A run that still gains has settled only if it had next to nothing left to gain.
        lately = _recent(history) if heading > 0 else history[-1:]
        if _exploitable(lately) < NEGLIGIBLE * table.stake:
            return _verdict("settled", [_since_the_start(history, "exploitability"), *shape])
    if heading > 0:
        return _verdict("improving", findings + shape)
    if heading < 0 and "return_in_self_play" in history[-1]:
        return Verdict("worse", "Returns are falling", findings, DILEMMA)
    if heading < 0:
        return _verdict("worse", findings + shape)
    if not trends:
        return _verdict("early", ["The run has no baselines, so nothing was measured."])
    if count < FEWEST_TO_STALL:
        few = f"No recent gain shows, but {count} checkpoints are too few to rule one out."
        return _verdict("early", [few, *findings, *shape])
    noisy = "" if table and table.exact else " A higher benchmark_games would show smaller gains."
    return Verdict("stalled", TITLES["stalled"], findings + shape, ADVICE["stalled"] + noisy)


def _verdict(kind: Kind, findings: list[str]) -> Verdict:
    return Verdict(kind, TITLES[kind], findings, ADVICE[kind])


def _first_recent(checkpoints: int) -> int:
    """Recent checkpoints are the later half, but at least four."""
    return max(0, min(checkpoints - 4, (checkpoints - 1) // 2))


def _recent(history: History) -> History:
    return history[1 + _first_recent(len(history) - 1) :]


def _exploitable(points: History) -> float:
    """The highest exploitability, or infinity where it is not known."""
    return float(max(point.get("exploitability", math.inf) for point in points))


def _since_the_start(history: History, name: str) -> str:
    start = f", from {history[0][name]:.3f} at the start" if name in history[0] else ""
    return f"{describe(name)} is {history[-1][name]:.3f}{start}."


def describe(name: str) -> str:
    """A yardstick's name in words. What follows `_vs_` is the user's, and stays as it is."""
    measure, versus, baseline = name.partition("_vs_")
    words = measure.replace("_", " ").replace("self play", "self-play").capitalize()
    return f"{words} against {baseline}" if versus else words


def _trends(history: History, table: Payoffs | None) -> list[Trend]:
    """The one that decides comes first: the most telling that shows a change."""
    names = ["exploitability"] if table and table.exact else yardsticks(history)
    trends = [_trend(history, name, table.stake if table else 1.0) for name in names]
    if table:  # it says more than a baseline does, and less than exploitability
        past = _against_the_past(table)
        if "exploitability" in names:
            # A player that is no easier to exploit has not got worse, whoever it loses to.
            trends.insert(1, Trend(max(0, past.direction), past.finding))
        else:
            trends.insert(0, past)
    return sorted(trends, key=lambda trend: not trend.direction)


def _trend(history: History, name: str, stake: float) -> Trend:
    points = [p for p in _recent(history) if name in p]  # baselines may change on resuming
    episodes = [point["episodes"] for point in points]
    values = [point[name] for point in points]
    if name == "exploitability":
        change = _change_in_exploitability(values, history[0].get(name, math.inf), stake)
    else:
        change = evidence.direction(episodes, values)
    what = describe(name)
    since = f"since {episodes[0]:,} games"
    if not change:
        return Trend(0, f"{what} shows no clear trend {since} (range: {_span(values)}).")
    moved = f"{'risen' if change > 0 else 'fallen'} from {values[0]:.3f} to {values[-1]:.3f}"
    better = -change if name.startswith("exploitability") else change
    return Trend(better, f"{what} has {moved} {since}.")


def _change_in_exploitability(values: list[float], untrained: float, stake: float) -> int:
    """1 if it rose, -1 if it fell, or 0. It has no noise, so only the change's size matters."""
    half = max(1, len(values) // 2)
    older = fmean(values[:half])
    newer = fmean(values[-half:])
    ends_low = values[-1] < min(median(values), values[0], untrained)
    if ends_low and newer < FALL * older - NEGLIGIBLE / 10 * stake:
        return -1
    if min(newer, values[-1]) > max(RISE * older, values[0]) + NEGLIGIBLE * stake:
        return 1
    return 0


def _against_the_past(table: Payoffs) -> Trend:
    recent = table.since(_first_recent(len(table.episodes)))
    lead, clear = evidence.newer_against_older(recent)
    direction = 0
    doubt = ""
    if not clear:
        doubt = ", which is within noise"
    elif abs(lead) <= NEGLIGIBLE * table.stake:
        doubt = ", which is negligible"
    else:
        direction = int(np.sign(lead))
    finding = (
        f"Of the last {len(recent.episodes)} checkpoints, the newer half averages "
        f"{_result(table, lead)} against the older half{doubt}."
    )
    return Trend(direction, finding)


def _gained(history: History, table: Payoffs) -> bool:
    """Whether any yardstick is clearly better than it was before training."""
    start = history[0]
    for name in (name for name in yardsticks(history) if name in start):
        now = fmean(point[name] for point in _recent(history) if name in point)
        if name.startswith("exploitability"):
            clear = now < FALL * start[name] - NEGLIGIBLE * table.stake
        else:  # by four standard errors, since a false gain would hide small circles
            spread = 0.5 if name.startswith("score") else table.stake
            clear = now - start[name] > 4 * spread / math.sqrt(table.games)
        if clear:
            return True
    return False


def _circles(history: History, table: Payoffs, gained: bool, improving: bool) -> str | None:
    """The evidence that the run is going in circles, if it is."""
    # Most runs wobble once they are good. That matters only if it is large and all that is left.
    if gained and improving:
        return None
    least = NOTICEABLE * table.stake if gained else 0.0
    first = _first_recent(len(table.episodes))
    # A circle through a recent checkpoint, in the whole table or else in its recent part.
    for part, through in (table, first), (table.since(first), 0):
        circle = evidence.widest_circle(part, through)
        if circle and circle.size >= least and evidence.cyclic_share(part) >= CYCLIC:
            return _circle(part, circle)
    if gained or _exploitable(history) < NEGLIGIBLE * table.stake or not evidence.futile(table):
        return None
    winner, loser = np.unravel_index(table.leads.argmax(), table.leads.shape)
    return (
        f"The checkpoint at {table.episodes[winner]:,} games beats that at "
        f"{table.episodes[loser]:,} with {_result(table, table.leads.max())}, yet all do equally "
        "well against random play: the run is moving round an equilibrium, though perhaps by less "
        "than a full lap so far."
    )


def _width(history: History, table: Payoffs) -> list[str]:
    """How far the circles are from an equilibrium, where that is known."""
    recent = _recent(history)
    most = _exploitable(recent)
    if most == math.inf:
        return []
    return [
        f"The circles are {'small' if most < NEAR * table.stake else 'wide'}: a best "
        f"response wins {_span([point['exploitability'] for point in recent])} a game from the "
        f"recent checkpoints, at stakes of about {table.stake:.2g}."
    ]


def _span(values: Sequence[float]) -> str:
    low = f"{min(values):.3f}"
    high = f"{max(values):.3f}"
    return low if low == high else f"{low} to {high}"


def _circle(table: Payoffs, circle: Circle) -> str:
    a, b, c = (f"{table.episodes[member]:,}" for member in circle.members)
    return (
        f"The checkpoint at {a} games beats that at {b}, which beats {c}, which beats {a}; "
        f"the narrowest of these wins is {_result(table, circle.size)}."
    )


def _shape(table: Payoffs) -> list[str]:
    """How much of the table is cyclic, and who loses to whom."""
    defeats = evidence.upsets(table)
    pairs = math.comb(len(table.episodes), 2)
    share = evidence.cyclic_share(table)
    sure = "" if table.exact else " beyond noise"
    noise = "" if table.exact else ", nor by noise"
    findings = []
    if evidence.beats(table).any():  # a share of mere noise would mean nothing
        findings.append(
            f"{share:.0%} of the table is cyclic (not explained by a rating each{noise})."
        )
    if not defeats:
        return [*findings, f"No checkpoint loses to an earlier one{sure}."]
    later, earlier = defeats[0]
    return [
        *findings,
        f"In {len(defeats)} of {pairs} pairs the later checkpoint loses{sure}. At worst, that at "
        f"{table.episodes[later]:,} games gets {_result(table, table.leads[later, earlier])} "
        f"against that at {table.episodes[earlier]:,}.",
    ]


def _result(table: Payoffs, lead: float) -> str:
    """With enough digits to tell a small lead from none."""
    size = abs(lead) * (50 if table.by_wins else 1)
    digits = min(6, max(0, 1 - math.floor(math.log10(size or 10))))
    if table.by_wins:
        return f"a score of {50 + 50 * lead:.{digits}f}%"
    return f"{lead:+.{digits}f} a game"
