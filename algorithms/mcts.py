"""Monte Carlo tree search with random playouts, as an agent that has nothing to learn."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal, Self

from pydantic import Field

from selfplay.base.errors import SelfplayError
from selfplay.methods.agent import Agent, Learner, Setup
from selfplay.methods.legacy import spellings
from selfplay.players.player import GameInfo, Player
from selfplay.players.searching import PlayoutPlayer
from selfplay.rollouts.episodes import Experience
from selfplay.rules.task import Task
from selfplay.search.search import MAX_SIMULATIONS, Search, check_searchable


class MCTS(Agent):
    """Search with random playouts. It learns nothing: a baseline for the other agents."""

    games_per_iteration: int = Field(256, ge=1, le=1_000_000)
    simulations: int = Field(100, ge=1, le=MAX_SIMULATIONS)
    playout_steps: int | None = Field(None, ge=0, description="by default, to the game's end")
    selection: Literal["ucb1", "puct"] = "ucb1"
    exploration: float = Field(2**0.5, ge=0)
    exploration_factor_ucb1: float | None = Field(None, ge=0, description="for that selection only")
    exploration_factor_puct: float | None = Field(None, ge=0)
    noise: bool = Field(False, description="Dirichlet noise on PUCT's root priors")
    dirichlet_alpha: float = Field(1.0, gt=0)
    dirichlet_strength: float = Field(0.25, ge=0, le=1)

    spellings: ClassVar[Mapping[str, str]] = spellings.MCTS

    @classmethod
    def spelled(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        """Regym's scripts give None for the settings of noise that is off."""
        values = super().spelled(given)
        return {k: v for k, v in values.items() if v is not None or not k.startswith("dirichlet")}

    @property
    def search(self) -> Search:
        settings = self.model_dump(include=set(Search.model_fields))
        factors = {"ucb1": self.exploration_factor_ucb1, "puct": self.exploration_factor_puct}
        if factors[self.selection] is not None:
            settings["exploration"] = factors[self.selection]
        return Search(**settings)

    def tuned(self, task: Task) -> Self:
        check_searchable(task)
        return super().tuned(task)

    def learner(self, setup: Setup) -> Learner:
        if setup.init is not None:
            raise SelfplayError("mcts has no weights, so it cannot start from another player's")
        return Unchanging(PlayoutPlayer(self.search, self.playout_steps, GameInfo.of(setup.task)))

    def threads(self, games: int, available: int) -> int:
        return max(1, min(available, games // 128))


class Unchanging(Learner):
    """A learner that is always the same player."""

    def __init__(self, player: Player) -> None:
        self._player = player

    def actor(self, progress: float) -> Player:
        return self._player

    def learn(self, experience: Experience, progress: float) -> dict[str, float]:
        return {}

    def player(self) -> Player:
        return self._player

    def state_dict(self) -> dict[str, Any]:
        return {}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """There is no state."""
