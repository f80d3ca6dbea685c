import pyspiel
import pytest
from open_spiel.python import policy
from open_spiel.python.algorithms import cfr
from open_spiel.python.algorithms.exploitability import exploitability

import selfplay
from selfplay import SelfplayError

KUHN = pyspiel.load_game("kuhn_poker")


@pytest.mark.parametrize("task", [None, "kuhn", "openspiel:kuhn_poker"])
def test_a_policy_is_as_exploitable_here_as_there(task):
    solver = cfr.CFRSolver(KUHN)
    for _ in range(5):
        solver.evaluate_and_update_policy()
    theirs = solver.average_policy()
    assert selfplay.exploit(theirs, task).exploitability == pytest.approx(
        exploitability(KUHN, theirs), abs=1e-6
    )
    assert selfplay.match(theirs, "random", task=task, games=200).games == 200


def test_a_bot_plays_and_can_be_trained_against(train):
    game = pyspiel.load_game("tic_tac_toe")
    bot = pyspiel.MCTSBot(game, pyspiel.RandomRolloutEvaluator(1, 0), 2, 200, 10, True, 0, False)
    assert selfplay.match(bot, "random", task="tictactoe", games=40).score > 0.8
    run = train("tictactoe", "ppo", "fixed", episodes=4, settings={"scheme.against": [bot]})
    assert run.finished


def test_it_refuses_another_game():
    uniform = policy.UniformRandomPolicy(KUHN)
    with pytest.raises(SelfplayError, match="plays kuhn_poker"):
        selfplay.match(uniform, "random", task="leduc")
    with pytest.raises(SelfplayError, match="cannot follow the moves"):
        selfplay.match(uniform, "random", task="rps")
