"""With default settings, every scheme learns a small game from few games."""

import pytest

import selfplay

pytestmark = pytest.mark.long

#: The least score against random. A population shares the games out among many policies.
AGAINST_THE_PAST = {"naive": 0.9, "delta-uniform": 0.9, "full-history": 0.9, "pfsp": 0.88}
POPULATIONS = dict.fromkeys(["psro", "pipeline-psro", "dch", "league", "nash-memory"], 0.75)


@pytest.mark.parametrize(("scheme", "least"), (AGAINST_THE_PAST | POPULATIONS).items())
def test_tic_tac_toe_is_learnt_in_20000_games(scheme, least, train):
    run = train("tictactoe", "ppo", scheme, episodes=20_000, baselines=[])
    assert selfplay.match(run, "random", games=4000).score > least


def test_it_is_not_with_the_minibatches_of_a_large_budget(train):
    run = train(
        "tictactoe", "ppo", "delta-uniform", episodes=20_000, settings={"agent.batch_size": 1024}
    )
    assert selfplay.match(run, "random", games=4000).score < 0.8


def test_psro_follows_a_small_budget(train):
    assert train("kuhn", "ppo", "psro", episodes=32_000).history[-1]["exploitability"] < 0.25


def test_a_delta_scheme_nears_an_equilibrium_only_with_its_share_of_self_play(train):
    same = {"episodes": 2_000_000, "checkpoints": 4, "baselines": []}
    run = train("leduc", "ppo", "delta-uniform", **same)
    curve = [point["exploitability"] for point in run.history]
    assert curve == sorted(curve, reverse=True) and curve[-1] < 0.3
    stale = train(
        "leduc", "ppo", "delta-uniform", out="off", settings={"scheme.self_play": 0}, **same
    )
    assert stale.history[-1]["exploitability"] > 0.4
