"""Board games as users write them."""

import copy

import numpy as np

import selfplay


class Claims(selfplay.Game):
    """A die names a row, in which the mover claims a cell if it can. Most cells win."""

    def spec(self):
        return selfplay.Spec((3, 5, 5), actions=26, max_steps=30, chance_outcomes=5)

    def start(self):
        return np.array([0] * 25 + [-1, 0])  # the cells, the die, and the moves so far

    @staticmethod
    def turn(state):
        if state[26] == 24:
            return selfplay.OVER
        return selfplay.CHANCE if state[25] < 0 else state[26] % 2

    @staticmethod
    def chance(state, out):
        out[:] = 1

    @staticmethod
    def legal(state, seat, out):
        for cell in range(25):
            out[cell] = state[cell] == 0 and cell // 5 == state[25]
        out[25] = True

    @staticmethod
    def apply(state, seat, action, rewards):
        if seat == selfplay.CHANCE:
            state[25] = action
            return
        if action < 25:
            state[action] = 1 - 2 * seat
        state[25] = -1
        state[26] += 1
        if state[26] == 24:
            rewards[0] = np.sign(state[:25].sum())
            rewards[1] = -rewards[0]

    @staticmethod
    def observe(state, seat, out):
        for cell in range(25):
            out[cell] = state[cell] == 1 - 2 * seat
            out[25 + cell] = state[cell] == 2 * seat - 1
            out[50 + cell] = cell // 5 == state[25]


class Jumps(selfplay.Game):
    """Each seat in turn moves one of its pieces to any empty cell of a 3x3 board."""

    def spec(self):
        return selfplay.Spec((2, 3, 3), actions=81, max_steps=20)

    def start(self):
        return np.array([1, 1, 0, 0, 0, 0, 0, 2, 2, 0])

    @staticmethod
    def turn(state):
        return state[9]

    @staticmethod
    def legal(state, seat, out):
        out[:] = np.outer(state[:9] == seat + 1, state[:9] == 0).ravel()

    @staticmethod
    def apply(state, seat, action, rewards):
        state[action // 9], state[action % 9], state[9] = 0, seat + 1, 1 - seat

    @staticmethod
    def observe(state, seat, out):
        out[:9], out[9:] = state[:9] == seat + 1, state[:9] == 2 - seat


def renumbered(task, old_actions):
    """The same game, in which action a is what `old_actions[a]` was."""
    twin = copy.copy(task)

    def observe(states, seats):
        observations, legal = task.observe(states, seats)
        return observations, np.ascontiguousarray(legal[:, old_actions])

    twin.observe = observe
    twin.apply = lambda states, moves: task.apply(states, old_actions[moves])
    return twin
