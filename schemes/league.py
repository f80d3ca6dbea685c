"""A league in the manner of AlphaStar's (Vinyals et al., 2019)."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from pydantic import Field

from selfplay.evaluation.results import Lineup
from selfplay.methods.agent import Agent
from selfplay.methods.scheme import MAIN, Played, share_out
from selfplay.rules.task import Task
from selfplay.schemes.pfsp import Prioritised, Record, shares, winrate
from selfplay.training.context import Context

MAIN_EXPLOITER, LEAGUE_EXPLOITER = "main_exploiter", "league_exploiter"


class League(Prioritised):
    """Main agents meet everyone; exploiters hunt for their weaknesses, or the whole league's."""

    main_agents: int = Field(1, ge=1, le=64)
    main_exploiters: int = Field(1, ge=0, le=64)
    league_exploiters: int = Field(1, ge=0, le=64)
    archives: int = Field(20, ge=1, le=100_000, description="of a main agent, over the budget")
    self_play: float = Field(0.35, ge=0, le=0.5, description="a main agent's share of such games")
    forgotten: float = Field(0.15, ge=0, le=0.5, description="against lost mains and exploiters")
    beaten: float = Field(0.7, gt=0, le=1, description="the winrate at which an exploiter is done")
    too_hard: float = Field(0.2, ge=0, le=1, description="below it, a main exploiter starts easier")
    patience: int = Field(2, ge=1, description="main archives after which an exploiter is done too")
    reset_chance: float = Field(0.25, ge=0, le=1, description="of a league exploiter that is done")

    def learners(self) -> Sequence[str]:
        kinds = (MAIN, MAIN_EXPLOITER, LEAGUE_EXPLOITER)
        counts = self.main_agents, self.main_exploiters, self.league_exploiters
        return [
            f"{kind}-{at + 1}" if at else kind
            for kind, count in zip(kinds, counts, strict=True)
            for at in range(count)
        ]

    def agent(self, learner: str, chosen: Agent, task: Task) -> Agent:
        return chosen if _kind(learner) == MAIN else chosen.responding(task)

    def batches(self) -> int:
        return len(self.learners())

    def begin(self, context: Context) -> None:
        names = self.learners()
        context.state.update(records={k: {} for k in names}, since=dict.fromkeys(names, 0.0))
        context.state.update(period=0, current={})
        context.archive(reason="untrained")
        self._publish(context)

    def lineups(self, context: Context, games: int) -> list[tuple[Lineup, int]]:
        names, blocks = self.learners(), []
        counts = share_out(np.ones(len(names)), games, context.rng).tolist()
        for learner, count in zip(names, counts, strict=True):
            odds = dict.fromkeys(self.seats(context), self.rivals(context, learner))
            blocks += self.facing(context, learner, odds, count)
        return blocks

    def rivals(self, context: Context, learner: str) -> dict[str, float]:
        record, current = context.state["records"][learner], context.state["current"]
        everyone = context.menagerie.ids()
        if _kind(learner) == LEAGUE_EXPLOITER:
            return self.hardest(record, everyone)
        if _kind(learner) == MAIN_EXPLOITER:
            if min(winrate(record, main) for main in current) >= self.too_hard:
                return shares(dict.fromkeys(current.values(), 1.0))
            return _most_even(record, self._past(context, MAIN))
        threats = self._past(context, MAIN) + self._past(context, MAIN_EXPLOITER)
        threats = [id for id in threats if winrate(record, id) < self.beaten]
        peers = [learner if main == learner else id for main, id in current.items()]
        peer_share = self.self_play + self.forgotten * (not threats)
        odds = Counter(shares(dict.fromkeys(peers, 1.0), peer_share))
        odds.update(shares(self.hardest(record, threats), self.forgotten))
        odds.update(shares(self.hardest(record, everyone), 1 - self.self_play - self.forgotten))
        return dict(odds)

    def progress(self, context: Context, learner: str) -> float:
        if _kind(learner) == MAIN:
            return context.progress
        age = (context.progress - context.state["since"][learner]) * self.archives
        return float(np.clip(age / self.patience, 0, 1))

    def update(self, context: Context, played: Played) -> None:
        state = context.state
        before, state["period"] = state["period"], self.period(context)
        for learner in self.learners():
            record = state["records"][learner]
            self.remember(record, played, learner)
            for main, id in state["current"].items():  # a snapshot's results are its main's
                record[main] = np.add(record.get(main, 0.0), record.pop(id, [0.0, 0.0])).tolist()
            state["since"][learner] = min(state["since"][learner], context.progress)
            if _kind(learner) != MAIN:
                self._judge(context, learner)
            elif state["period"] > before:
                context.archive(learner, reason="period")
        self._publish(context)

    def _judge(self, context: Context, learner: str) -> None:
        state, hunts_mains = context.state, _kind(learner) == MAIN_EXPLOITER
        prey = state["current"] if hunts_mains else context.menagerie.ids()
        won = min(winrate(state["records"][learner], name) for name in prey) > self.beaten
        if won or self.progress(context, learner) == 1:
            context.archive(learner, reason="exploited" if won else "timeout")
            state["since"][learner], state["records"][learner] = context.progress, {}
            if hunts_mains or context.rng.random() < self.reset_chance:
                context.reset(learner)

    def _publish(self, context: Context) -> None:
        """Others meet a main agent's snapshot, so that each learner's games are its own."""
        mains = self.learners()[: self.main_agents]
        context.state["current"] = {main: context.snapshot(main) for main in mains}

    def _past(self, context: Context, kind: str) -> list[str]:
        entries = context.menagerie.entries
        return [id for id in context.menagerie.ids() if _kind(entries[id].learner or MAIN) == kind]


def _kind(learner: str) -> str:
    return learner.partition("-")[0]


def _most_even(record: Record, ids: list[str]) -> dict[str, float]:
    return shares({id: winrate(record, id) * (1 - winrate(record, id)) for id in ids})
