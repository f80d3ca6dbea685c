"""OpenSpiel's own C++ MCTS as a player, in a game whose actions are numbered as ours."""

import numpy as np
import pyspiel

import selfplay

MEGABYTES = 1000  # for its tree


class OpenSpielMcts(selfplay.Player):
    """UCT with one random playout a leaf, which also proves wins and losses."""

    def __init__(self, game, simulations):
        self.name = f"OpenSpiel's MCTS with {simulations} simulations"
        self.rules = pyspiel.load_game(game)
        self.simulations = simulations

    def begin(self, seats, rng):
        seed = int(rng.integers(2**31))
        playouts = pyspiel.RandomRolloutEvaluator(1, seed)
        bot = pyspiel.MCTSBot(
            self.rules, playouts, 2**0.5, self.simulations, MEGABYTES, True, seed, False
        )

        def decide(view):
            games = view.histories(view.slots)
            actions = np.array([bot.step(self.state_after(moves)) for moves in games])
            return selfplay.Decision(actions, np.eye(view.legal.shape[1], dtype="f")[actions])

        return decide

    def state_after(self, moves):
        state = self.rules.new_initial_state()
        for move in moves:
            state.apply_action(move)
        return state
