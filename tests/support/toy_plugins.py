"""A user's agent, player, network, meta-solver and bots, sound and otherwise."""

import numpy as np
import torch
from toy_games import ExtraTurn

import selfplay
from selfplay.base.arrays import normalise, sample
from selfplay.games.connect4 import Connect4
from selfplay.rules.game import board_symmetry


class Weighted(selfplay.Player):
    def __init__(self, weights):
        self.weights = weights

    def begin(self, seats, rng):
        def decide(view):
            policy = normalise(view.legal * self.weights)
            return selfplay.Decision(sample(policy, rng), policy)

        return decide

    def state_dict(self):
        return {"weights": self.weights.tolist()}

    @classmethod
    def from_state_dict(cls, state):
        return cls(np.array(state["weights"]))


class Counter(selfplay.Learner):
    def __init__(self, actions, rate):
        self.weights, self.rate = np.ones(actions), rate

    def actor(self, progress):
        return self.player()

    def learn(self, experience, progress):
        won = experience.episodes.returns[experience.game, experience.seat] > 0
        np.add.at(self.weights, experience.actions[won], self.rate)
        return {"top": self.weights.max()}

    def player(self):
        return Weighted(self.weights.copy())

    def state_dict(self):
        return {"weights": torch.from_numpy(self.weights)}

    def load_state_dict(self, state):
        self.weights = state["weights"].numpy()


class Counting(selfplay.Agent):
    """Favours the actions of games that were won."""

    rate: float = 1.0

    def learner(self, setup):
        return Counter(setup.task.spec.actions, self.rate)


def spoilt(**methods):
    learner = type("Spoilt", (Counter,), methods)
    return type(
        "Spoilt",
        (Counting,),
        {"learner": lambda _, setup: learner(setup.task.spec.actions, 1), "__module__": __name__},
    )


class Gated(selfplay.Body):
    units: int = 8

    def build(self, observation):
        inputs = int(np.prod(observation))
        return torch.nn.Sequential(
            torch.nn.Flatten(), torch.nn.Linear(inputs, 2 * self.units), torch.nn.GLU()
        )


class Unflattened(selfplay.Body):
    def build(self, observation):
        return torch.nn.Identity()


def softmax_solver(payoffs, temperature: float = 1.0):
    weights = np.exp(payoffs.mean(1) / temperature)
    return weights / weights.sum()


def leftmost(observation, legal):
    return legal[0]


class Forgetful(selfplay.Scheme):
    def update(self, context, played):
        context.state["seen"] = {1, 2}


class Uncompilable(ExtraTurn):
    @staticmethod
    def legal(state, seat, out):
        out[:] = bool(open)


class Unfair(ExtraTurn):
    @staticmethod
    def apply(state, seat, action, rewards):
        state[0], rewards[seat] = selfplay.OVER, 1


class Peeking(ExtraTurn):
    @staticmethod
    def observe(state, seat, out):
        state[2] += 1


class Blind(ExtraTurn):
    @staticmethod
    def observe(state, seat, out):
        out[0] = np.nan if state[1] else 0


class UpsideDown(Connect4):
    def spec(self):
        flip = board_symmetry((2, 6, 7), np.arange(7)[None], np.flipud)
        return selfplay.Spec((2, 6, 7), 7, 42, symmetries=(flip,))
