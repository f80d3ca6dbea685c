"""Which agent learns a game best, going by its facts. The agent's presets then fit it further."""

from selfplay.algorithms.afterstate.suitability import suits_afterstates
from selfplay.methods.agent import Choice, Chooser
from selfplay.rules.task import Task


class Auto(Chooser):
    """Stands for the agent that suits the game best."""

    @staticmethod
    def choose(task: Task) -> Choice:
        spec = task.spec
        if spec.controls or not spec.perfect_information:
            return Choice("ppo", "search needs turns, listed moves and nothing hidden")
        if spec.seats == 1 or not task.contest:
            return Choice("ppo", "there is no opponent to beat")
        if not spec.copyable:
            return Choice("ppo", "search needs states that can be copied")
        if suits_afterstates(task):
            return Choice("afterstate", "luck follows most turns, which makes a tree too wide")
        return Choice("exit", "with turns and nothing hidden, search is the best teacher")
