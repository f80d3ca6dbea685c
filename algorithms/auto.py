"""Which agent learns a game best, going by its facts and its profile."""

from selfplay.algorithms.common.board_heads import fitting_head
from selfplay.algorithms.presets.sizes import is_image, is_large_board
from selfplay.methods.agent import Choice, Chooser
from selfplay.rules.task import Task

#: Steps times legal moves in a random game. Beyond this, searching every move of every training
#: game leaves time for too few games.
LARGE_GAME = 1000


class Auto(Chooser):
    """Stands for the agent that suits the game best."""

    @staticmethod
    def choose(task: Task) -> Choice:
        spec = task.spec
        if spec.controls or not spec.perfect_information:
            return Choice("ppo", "search needs turns, listed moves and nothing hidden")
        if spec.seats == 1 or not spec.zero_sum:
            return Choice("ppo", "there is no opponent to beat")
        on_a_board = is_large_board(spec) and not is_image(spec)
        large = task.profile.length * task.profile.branching > LARGE_GAME
        if spec.duel and on_a_board and large and fitting_head(task):
            return Choice(
                "klent", "a long board game needs more games than search has time for"
            )
        if not spec.copyable:
            return Choice("ppo", "search needs states that can be copied")
        return Choice("exit", "the game is small enough to search every move in training")
