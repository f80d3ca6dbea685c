"""An outside environment in its library's usual loop, which shares no code with our adapters.

Each loop plays given moves, and notes what the library says on the way.
"""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from selfplay.adapters.openspiel import with_seed
from selfplay.base.arrays import Array
from selfplay.base.errors import SelfplayError, required

#: From a seat and its move in our coding, to the library's action.
Native = Callable[[int, Any], Any]


class Prompt(NamedTuple):
    """What a seat is shown when it has to decide."""

    time: int
    seat: int
    observation: Any
    mask: Any  # None if there is none


@dataclass
class Trace:
    returns: Array  # [seats]
    prompts: list[Prompt] = field(default_factory=list)
    time: int = 0
    terminated: set[int] = field(default_factory=set)  # the seats whose game the rules ended

    def ask(self, seat: int, observation: Any, mask: Any) -> None:
        self.prompts.append(Prompt(self.time, seat, deepcopy(observation), deepcopy(mask)))


def _mask(observation: Any, info: Any) -> Any:
    places = [place for place in (observation, info) if isinstance(place, Mapping)]
    return next((place["action_mask"] for place in places if "action_mask" in place), None)


def _checked(space: Any, action: Any) -> Any:
    if not space.contains(action):
        raise SelfplayError(f"it was given the action {action!r}, which is outside {space}")
    return action


def gym_loop(env: Any, seed: int, moves: Sequence[Any], native: Native) -> Trace:
    trace = Trace(np.zeros(1))
    observation, info = env.reset(seed=seed)
    for move in moves:
        mask = _mask(observation, info)
        if mask is None and hasattr(env.unwrapped, "action_masks"):
            mask = env.unwrapped.action_masks()
        trace.ask(0, observation, mask)
        action = _checked(env.action_space, native(0, move))
        observation, reward, terminated, truncated, info = env.step(action)
        trace.returns += reward
        trace.time += 1
        if terminated:
            trace.terminated.add(0)
        if terminated or truncated:
            break
    return trace


def aec_loop(env: Any, seed: int, moves: Sequence[Any], native: Native) -> Trace:
    seats = {agent: seat for seat, agent in enumerate(env.possible_agents)}
    trace = Trace(np.zeros(len(seats)))
    env.reset(seed=seed)
    for agent in env.agent_iter():
        seat = seats[agent]
        observation, reward, terminated, truncated, info = env.last()
        if terminated:
            trace.terminated.add(seat)
        is_out = terminated or truncated
        if not is_out and trace.time == len(moves):  # cut short, with some rewards still due
            for waiting in env.agents:
                trace.returns[seats[waiting]] += env._cumulative_rewards[waiting]
            trace.terminated |= {seats[each] for each in env.agents if env.terminations[each]}
            break
        trace.returns[seat] += reward
        if is_out:
            env.step(None)
            continue
        trace.ask(seat, observation, _mask(observation, info))
        env.step(_checked(env.action_space(agent), native(seat, moves[trace.time])))
        trace.time += 1
    return trace


def parallel_loop(env: Any, seed: int, moves: Sequence[Any], native: Native) -> Trace:
    seats = {agent: seat for seat, agent in enumerate(env.possible_agents)}
    trace = Trace(np.zeros(len(seats)))
    observations, infos = env.reset(seed=seed)
    while env.agents and trace.time < len(moves):
        actions = {}
        for agent in env.agents:
            seat = seats[agent]
            trace.ask(seat, observations[agent], _mask(observations[agent], infos.get(agent)))
            action = native(seat, moves[trace.time][seat])
            actions[agent] = _checked(env.action_space(agent), action)
        observations, rewards, terminations, _, infos = env.step(actions)
        for agent, reward in rewards.items():
            trace.returns[seats[agent]] += reward
        trace.terminated |= {seats[agent] for agent in terminations if terminations[agent]}
        trace.time += 1
    return trace


def openspiel_loop(game: Any, seed: int, moves: Sequence[Any], native: Native) -> Trace:
    """`moves` include chance's, unless the game draws its own luck."""
    kind = game.get_type()
    sampled = kind.chance_mode.name == "SAMPLED_STOCHASTIC"
    if sampled:
        parameters = with_seed(game.get_parameters(), seed)
        game = required("pyspiel", "openspiel").load_game(kind.short_name, parameters)
    rng = np.random.default_rng(seed)
    state = game.new_initial_state()
    trace = Trace(np.zeros(game.num_players()))
    waiting = deque(moves)
    while not state.is_terminal() and (waiting or (sampled and state.is_chance_node())):
        if state.is_chance_node():
            outcomes, odds = zip(*state.chance_outcomes(), strict=True)
            state.apply_action(int(rng.choice(outcomes, p=odds)) if sampled else waiting.popleft())
            continue
        together = state.is_simultaneous_node()
        for seat in range(game.num_players()) if together else [state.current_player()]:
            mask = np.isin(np.arange(game.num_distinct_actions()), state.legal_actions(seat) or [0])
            trace.ask(seat, _tensor(game, state, seat), mask)
        if together:
            state.apply_actions(list(waiting.popleft()))
        else:
            state.apply_action(waiting.popleft())
        trace.time += 1
    trace.returns += state.returns()
    if state.is_terminal():
        trace.terminated = set(range(game.num_players()))
    return trace


def _tensor(game: Any, state: Any, seat: int) -> Array:
    kind = game.get_type()
    is_all_shown = kind.information.name == "PERFECT_INFORMATION"
    if kind.provides_information_state_tensor and not (
        is_all_shown and kind.provides_observation_tensor
    ):
        return np.reshape(
            state.information_state_tensor(seat), game.information_state_tensor_shape()
        )
    return np.reshape(state.observation_tensor(seat), game.observation_tensor_shape())
