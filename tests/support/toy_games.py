"""Tiny games that each isolate one difficulty. They also stand in for a user's plug-ins."""

import numpy as np

from selfplay import CHANCE, OVER, TRUNCATED, Game, Spec


class Toy(Game):
    """The state is [turn, step, memo]; both actions are legal and the step is seen."""

    def start(self):
        return np.zeros(3, np.int64)

    @staticmethod
    def turn(state):
        return state[0]

    @staticmethod
    def legal(state, seat, out):
        out[:] = True

    @staticmethod
    def observe(state, seat, out):
        out[state[1]] = 1


class ExtraTurn(Toy):
    """Seat 0 takes an extra turn (action 1) or hands over. Whoever moves second wins."""

    def spec(self):
        return Spec((3,), actions=2, max_steps=2)

    @staticmethod
    def apply(state, seat, action, rewards):
        if state[1]:
            state[0], rewards[seat], rewards[1 - seat] = OVER, 1, -1
        else:
            state[0], state[1] = 1 - action, 1 + action


class Gamble(Toy):
    """Take a draw (action 0), or roll a die that wins with `chances` in 4 and otherwise loses."""

    chances: int = 3

    def spec(self):
        return Spec((2,), actions=2, max_steps=1, chance_outcomes=2)

    def start(self):
        return np.array([0, 0, self.chances])

    @staticmethod
    def chance(state, out):
        out[0], out[1] = 4 - state[2], state[2]

    @staticmethod
    def apply(state, seat, action, rewards):
        state[0] = CHANCE if seat == 0 and action else OVER
        if seat == CHANCE:
            rewards[0], rewards[1] = 2 * action - 1, 1 - 2 * action


class OneStep(Toy):
    """One seat is paid 1, and then the game is over or is cut short."""

    cut: bool = False

    def spec(self):
        return Spec((2,), 2, max_steps=5, seats=1, zero_sum=False, win_draw_loss=False)

    def start(self):
        return np.array([0, 0, TRUNCATED if self.cut else OVER])

    @staticmethod
    def legal(state, seat, out):
        out[:] = state[1] == 0

    @staticmethod
    def apply(state, seat, action, rewards):
        state[0], state[1], rewards[0] = state[2], 1, 1


class Stuck(OneStep):
    @staticmethod
    def legal(state, seat, out):
        out[:] = False


class Overreaching(OneStep):
    @staticmethod
    def observe(state, seat, out):
        out[2] = 1


class Needle(OneStep):
    """1,400 actions, of which one is legal, for three steps."""

    def spec(self):
        return Spec((4,), 1400, max_steps=3, seats=1, zero_sum=False, win_draw_loss=False)

    @staticmethod
    def legal(state, seat, out):
        out[1234] = True

    @staticmethod
    def turn(state):
        return OVER if state[1] == 3 else 0

    @staticmethod
    def apply(state, seat, action, rewards):
        state[1], rewards[0] = state[1] + 1, 1


class Recall(Toy):
    """A cue is shown at the first step only. Naming it at the third pays 1."""

    def spec(self):
        return Spec((6,), 2, 3, seats=1, chance_outcomes=2, zero_sum=False, win_draw_loss=False)

    def start(self):
        return np.array([CHANCE, 0, 0])

    @staticmethod
    def chance(state, out):
        out[:] = 1

    @staticmethod
    def observe(state, seat, out):
        out[state[1] if state[1] else 4 + state[2]] = 1

    @staticmethod
    def apply(state, seat, action, rewards):
        if seat == CHANCE:
            state[0], state[2] = 0, action
        elif state[1] == 2:
            state[0], rewards[0] = OVER, action == state[2]
        else:
            state[1] += 1


class ThreeSeats(Toy):
    """Seats move in order; each is paid 1 for action 1, at the next seat's expense."""

    def spec(self):
        return Spec((4,), actions=2, max_steps=3, seats=3, win_draw_loss=False)

    @staticmethod
    def apply(state, seat, action, rewards):
        rewards[seat], rewards[(seat + 1) % 3] = action, -action
        state[0], state[1] = (seat + 1 if seat < 2 else OVER), seat + 1


class Endless(Toy):
    """Seats alternate, and each move pays its seat 1. Only `max_steps` ends it."""

    seats: int = 1
    max_steps: int = 3

    def spec(self):
        return Spec((1,), 2, self.max_steps, self.seats, zero_sum=False, win_draw_loss=False)

    def start(self):
        return np.array([0, 0, self.seats])

    @staticmethod
    def observe(state, seat, out):
        out[0] = 1

    @staticmethod
    def apply(state, seat, action, rewards):
        state[0] = (seat + 1) % state[2]
        rewards[seat] = 1
