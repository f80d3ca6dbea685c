"""Agents that users write as subclasses of Regym's, as players and learners of our loops."""

from __future__ import annotations

import inspect
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from selfplay.algorithms.mcts import Unchanging
from selfplay.base.arrays import Array, Generator
from selfplay.base.errors import SelfplayError
from selfplay.players.bot import Bot
from selfplay.players.player import Decide, Decision, Player, View, in_groups
from selfplay.rollouts.episodes import Experience
from selfplay.rules.task import Move, Position

if TYPE_CHECKING:
    from selfplay.regym.tasks import Task

WAYS_TO_ACT = ("model_free_take_action", "model_based_take_action", "take_action")


def is_own(agent: object) -> bool:
    return any(hasattr(type(agent), name) for name in WAYS_TO_ACT)


class OwnLearner(Unchanging):
    def __init__(self, agent: Any, task: Task) -> None:
        super().__init__(OwnPlayer(agent, task))
        self.agent = agent
        self._actor = OwnPlayer(agent, task, learns=True)

    def actor(self, progress: float) -> Player:
        return self._actor

    def learn(self, experience: Experience, progress: float) -> dict[str, float]:
        """It has had all its experiences but those that end the game."""
        self._actor.finish(experience.episodes.games())
        self.agent.finished_episodes += len(np.unique(experience.game))
        self.agent.updates += 1  # for all that a scheme can know
        return {}


class _Choice(NamedTuple):
    position: Position
    observation: Any
    action: Any


@dataclass(eq=False)
class OwnPlayer(Player):
    """If it `learns`, the agent gets each experience just before its next decision, as in Regym."""

    agent: Any
    task: Task
    learns: bool = False
    latest: dict[int, _Choice] = field(default_factory=dict)  # by slot, while it learns

    exact_policy = False

    def __post_init__(self) -> None:
        self.name = self.agent.name

    def begin(self, seats: Array, rng: Generator) -> Decide:
        def decide_one(slot: int, view: View) -> Decision:
            assert view.histories is not None
            histories = view.histories

            def choose(observation: Any, legal: list[int] | None) -> Any:
                return self._choose(slot, observation, legal, histories)

            return Bot(choose, self.name).begin(seats, rng)(view)

        return lambda view: in_groups(view, view.slots, decide_one)

    def finish(self, games: list[list[Move]]) -> None:
        for slot in list(self.latest):
            self._hand_over(slot, games[slot // self.task.num_agents])

    def _choose(self, slot: int, observation: Any, legal: list[int] | None, histories: Any) -> Any:
        agent = self.agent
        needs_moves = self.learns or agent.requires_environment_model
        moves = histories(np.array([slot]))[0] if needs_moves else []
        position = self._hand_over(slot, moves) if self.learns else None
        if position and position.done:  # the last look at a game that was cut short
            return legal[0] if legal else self.task.env.action_space.sample()
        if agent.requires_environment_model:
            seat = slot % self.task.num_agents
            arguments = [self.task.env_after(moves), observation, seat, False]
            action = _call(agent.model_based_take_action, arguments)
        else:
            method = getattr(agent, "model_free_take_action", None) or agent.take_action
            action = _call(method, [observation, legal, False])
        if legal is not None and hasattr(action, "item"):  # an array or a tensor of one
            action = action.item()
        if position:
            self.latest[slot] = _Choice(position, observation, action)
        return action

    def _hand_over(self, slot: int, moves: list[Move]) -> Position:
        """Tell the agent what has come of its latest choice. Gives the position after `moves`."""
        before = self.latest.pop(slot, None)
        position = before.position if before else self.task.core.replay()
        for move in moves[len(position.moves) :]:
            position = position.play(move)
        if before:
            seat = slot % self.task.num_agents
            reward = position.returns[seat] - before.position.returns[seat]
            [seen] = self.task.core.native(position.state, np.array([seat]))
            self.agent.handle_experience(
                before.observation, before.action, reward, seen, position.done
            )
        return position


def _call(method: Any, arguments: list[Any]) -> Any:
    """Regym's methods gained arguments over time, so each gets as many as it takes."""
    signature = inspect.signature(method)
    for count in range(len(arguments), 0, -1):
        try:
            signature.bind(*arguments[:count])
        except TypeError:
            continue
        return method(*arguments[:count])
    raise SelfplayError(f"{method.__qualname__} must take up to {len(arguments)} arguments")
