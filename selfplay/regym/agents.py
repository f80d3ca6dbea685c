"""Regym's agent: one object that plays, learns while `training`, and is cloned to freeze it."""

from __future__ import annotations

import copy
import math
import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np

from selfplay.base.errors import SelfplayError
from selfplay.methods import agent as core
from selfplay.networks.network import Network
from selfplay.players.files import save_player
from selfplay.players.player import GameInfo, Player
from selfplay.regym.own_agents import OwnLearner, is_own
from selfplay.regym.preprocessing import (
    Lens,
    Preprocess,
    Preprocessing,
    Seen,
    applied,
    coder_for,
    preprocessed,
)
from selfplay.regym.recipes import Built, Recipe
from selfplay.rollouts.episodes import Episodes, Experience
from selfplay.store.loading import PlayerLike, Source, load

if TYPE_CHECKING:
    from selfplay.regym.tasks import Task

#: For a network that `Algorithm.model` gave out: its game, and the agent's `_built_on_function`.
OWNERS: WeakKeyDictionary[Network, tuple[GameInfo | None, bool | None]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Algorithm:
    """What Regym's scripts read from `agent.algorithm`."""

    agent: Agent

    @property
    def num_updates(self) -> int:
        return self.agent.updates

    @property
    def model(self) -> Network:
        """The network that learns, or a frozen agent's. It takes our own flat observations."""
        agent = self.agent
        network = getattr(agent._built.learner, "network", None) if agent._built else None
        network = network or agent._bare().sole_network()
        if network is None:
            raise SelfplayError(f"{agent.name} has no single network")
        OWNERS[network] = agent._bare().game, agent._built_on_function
        return network


class Agent(core.Learner):
    """Built by the `build_` functions, or as `Agent(player)` round any frozen player or bot.

    A subclass that chooses its own actions is made as in Regym, with `Agent.__init__(self, name)`.
    """

    # Set on the class, since such a subclass need not call `__init__`.
    name = "agent"
    training = True
    requires_environment_model = False
    finished_episodes = 0
    handled_experiences = 0
    updates = 0
    state_preprocess_fn: Preprocess | None = None

    _frozen: Player | None = None
    _built: Built | None = None  # None until it has to train
    _recipe: Recipe | None = None
    _saved_recipe: str | None = None  # and the file of a loaded agent, from which to make one
    _file: Path | None = None
    #: Whether its network was built on the results of a function; None if a file did not say.
    _built_on_function: bool | None = False
    _lens: Lens | None = None
    _waiting: tuple[Episodes, ...] = ()  # games that are not yet enough for an update

    def __init__(
        self,
        player: PlayerLike | None = None,
        name: str | None = None,
        requires_environment_model: bool = False,
        multi_action_requires_server: bool = False,
    ) -> None:
        if is_own(self):
            # In Regym the name comes first, and that flag second.
            self.name = name if isinstance(name, str) else str(player or type(self).__name__)
            second = not isinstance(name, str) and bool(name)
            self.requires_environment_model = requires_environment_model or second
            return
        if player is None:
            raise SelfplayError("give a player, or define model_free_take_action in a subclass")
        self._frozen = load(player)
        self.name = name or self._frozen.name
        self.training = False
        self.requires_environment_model = self._frozen.searches

    @classmethod
    def _from(cls, recipe: Recipe, task: Task, name: str, function: Preprocess | None) -> Agent:
        agent = cls("random", name)
        agent.training = True
        agent.state_preprocess_fn = function
        agent._recipe = recipe
        agent._build(recipe, task, on_function=applied(function) is not None)
        return agent

    def __repr__(self) -> str:
        return f"Agent({self.name!r}, {self.finished_episodes} episodes, training={self.training})"

    def __getattr__(self, name: str) -> Any:
        """These are no properties, so that a subclass can have attributes of the same names."""
        if name == "algorithm" and not is_own(self):
            return Algorithm(self)
        if name == "apprentice" and not is_own(self):
            return Algorithm(self).model
        raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")

    def handle_experience(self, *experience: Any, **details: Any) -> None:
        """A subclass extends this, to get (observation, action, reward, next observation, done)."""
        if not is_own(self):
            raise SelfplayError(f"{self.name} learns from whole games; use task.run_episodes")
        self.handled_experiences += 1

    def clone(self, training: bool | None = None) -> Agent:
        """A clone that is not training holds the weights alone, so it is cheap."""
        twin = copy.deepcopy(self) if is_own(self) else copy.copy(self)
        twin.training = self.training if training is None else training
        if is_own(self):
            return twin
        if twin.training:
            twin._built = copy.deepcopy(self._built)
        else:
            twin._frozen = self._bare()
            twin._built = None
            twin._waiting = ()
        return twin

    def save(self, path: Source) -> None:
        """As a player file: its weights, counts and settings, and no code."""
        if is_own(self):
            raise SelfplayError(f"{self.name} is code, which is never stored; save it yourself")
        labels: dict[str, Any] = {
            "name": self.name,
            "decisions": self.handled_experiences,
            "updates": self.updates,
            "recipe": self._recipe.text() if self._recipe else self._saved_recipe,
            "built_on_function": self._built_on_function,
        }
        save_player(self._bare(), Path(path), self.finished_episodes, **labels)

    def _seated(self, task: Task, training: bool = False) -> core.Learner:
        """What plays for this agent in `task`, ready to learn if both it and the caller train."""
        if is_own(self):
            return OwnLearner(self, task)
        self._fit_function(task)
        if training and self.training and self._built is None:
            self._train_on(task)
        return self

    def _fit_function(self, task: Task) -> None:
        """The user may have set `state_preprocess_fn` at any time."""
        function = applied(self.state_preprocess_fn)
        self._lens = None
        if function is None:
            return
        shape = preprocessed(function, task.example()).shape[1:]
        size = math.prod(shape)
        game = self._bare().game
        if game is None:  # it looks at nothing, or at the game's own observations
            return
        fits = size == math.prod(game.observation)
        coder = None if self._built_on_function else coder_for(game, size)
        if fits and (coder is None or self._built_on_function is None):
            self._lens = Lens(function, game.observation)
        elif coder:
            self._lens = Lens(function, game.observation, coder)
        elif self._recipe and self._built and not self.handled_experiences:
            self._build(self._recipe, task, on_function=True)
        else:
            raise SelfplayError(
                f"state_preprocess_fn gives {size} numbers, which do not fit the network that "
                f"{self.name} has trained; give the function in the agent's config instead"
            )

    def _train_on(self, task: Task) -> None:
        """From frozen weights, with a new optimiser."""
        frozen = self._bare()
        network = frozen.sole_network()
        if network is None:
            warnings.warn(f"{self.name} is no single network, so it cannot learn", stacklevel=1)
            self.training = False
            return
        self._recipe = self._recipe or Recipe.for_stored(network, self._saved_recipe, self._file)
        on_function = self._lens is not None and self._lens.coder is None
        self._build(self._recipe, task, on_function, frozen)

    def _build(
        self, recipe: Recipe, task: Task, on_function: bool, init: Player | None = None
    ) -> None:
        seen = task.core
        function = applied(self.state_preprocess_fn)
        if function and on_function:
            self._lens = Lens(function, preprocessed(function, task.example()).shape[1:])
            seen = Seen(task.core, self._lens)
        if function and getattr(recipe.settings, "models_opponents", False):
            raise SelfplayError(
                "opponent models need state_preprocessing_fn as a name, not a function"
            )
        self._built = recipe.build(seen, task.rng, init)
        self._built_on_function = on_function
        self._frozen = None
        self.watches = self._built.learner.watches
        self.requires_environment_model = self._bare().searches

    def player(self) -> Player:
        return self._through_the_lens(self._bare())

    def actor(self, progress: float) -> Player:
        """There is no budget to run schedules over, so `progress` goes unused."""
        return self._through_the_lens(self._learning().learner.actor(0))

    def learn(self, experience: Experience, progress: float) -> dict[str, float]:
        self.finished_episodes += len(np.unique(experience.game))
        self.handled_experiences += len(experience.played)
        own = dict(experience.episodes.decisions[experience.player])
        own["observations"] = own.pop("seen", own["observations"])
        others = dict(enumerate(map(_plain, experience.others() if self.watches else ()), 1))
        self._waiting += (replace(experience.episodes, decisions={0: own} | others),)
        if sum(len(part.lengths) for part in self._waiting) < self._learning().games_an_update:
            return {}
        episodes = Episodes.join(self._waiting)
        self._waiting = ()
        metrics = self._learning().learner.learn(episodes.experience(0), 0)
        if metrics:
            self._frozen = None  # the weights have moved on
            self.updates += 1
        return metrics

    def state_dict(self) -> dict[str, Any]:
        return self._learning().learner.state_dict()

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._learning().learner.load_state_dict(state)
        self._frozen = None

    def _learning(self) -> Built:
        if self._built is None:
            raise SelfplayError(f"{self.name} is frozen; it has a learner only once it trains")
        return self._built

    def _bare(self) -> Player:
        """The frozen player, without any preprocessing."""
        if self._frozen is None:
            built = self._learning()
            self._frozen = built.learner.player().using(**built.playing)
        return self._frozen

    def _through_the_lens(self, player: Player) -> Player:
        return Preprocessing(player, self._lens) if self._lens else player


def _plain(theirs: Experience) -> dict[str, Any]:
    """Without notes, which differ from one opponent to the next."""
    columns = theirs.episodes.decisions[theirs.player]
    return {name: column for name, column in columns.items() if name not in theirs.notes}
