import pytest
from card_games import Kuhn

import selfplay
from selfplay import SelfplayError, load, make_task
from selfplay.cli import printing


@pytest.mark.parametrize(("game", "value"), [("kuhn", -1 / 18), ("leduc", -0.0856), ("rps", 0)])
def test_it_finds_the_known_value(game, value, train):
    run = train(game, "cfr", episodes=1000)
    solved = selfplay.exploit(run)
    assert solved.exploitability < 0.001
    assert solved.values[0] == pytest.approx(value, abs=0.001)
    assert "1,000 passes over the tree" in printing.run(run)


def test_one_pass_solves_nothing(train):
    assert selfplay.exploit(train("leduc", "cfr", episodes=1)).exploitability > 2


def test_three_seats_near_an_equilibrium(train):
    task = make_task(Kuhn, seats=3)
    assert selfplay.exploit(train(task, "cfr", episodes=300), task).nash_conv < 0.01


def test_its_player_is_like_any_other(train):
    player = load(train("kuhn", "cfr", episodes=300))
    king_facing_a_bet = make_task("kuhn").replay([0, 2, 1])
    assert player.start(1, seed=0).act(king_facing_a_bet.observation()) == 1
    assert "resumes exactly" in selfplay.check("cfr", game="kuhn")[-1]


def test_it_refuses_what_it_cannot_do(train):
    with pytest.raises(SelfplayError, match="too large"):
        train("connect4", "cfr", episodes=1)
    with pytest.raises(SelfplayError, match="use the naive scheme"):
        train("kuhn", "cfr", "psro", episodes=1)
