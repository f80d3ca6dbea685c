import json
from types import SimpleNamespace

import numpy as np
import pytest

from selfplay import Played, SelfplayError, load, make_task
from selfplay.evaluation.results import Results
from selfplay.rollouts.episodes import Episodes
from selfplay.schemes.psro import PSRO


def test_a_learner_that_always_wins_is_archived_every_seven_games(rng):
    task, ids = make_task("rps"), []
    menagerie = SimpleNamespace(
        ids=lambda: ids, results=Results(task, lambda id: load("random"), 0)
    )
    context = SimpleNamespace(task=task, menagerie=menagerie, rng=rng, state={}, episodes=0)
    context.archive = lambda *_, **tags: ids.append(str(context.episodes))
    context.log = context.publish_table = context.exploitability = lambda *_: None
    scheme = PSRO(by_threshold=True).tuned(task)
    scheme.begin(context)
    assert scheme.opponents(context, 0) == {"0": 1}
    for _ in range(21):
        context.episodes += 1
        scheme.update(
            context,
            Played(
                ["main", "0"],
                np.array([[1, 0]]),
                Episodes(np.array([[[-1, 1]]]), np.ones(1), [], {}),
            ),
        )
    assert ids == ["0", "7", "14", "21"]
    assert [tally.games for tally in menagerie.results.tallies.values()] == [5] * 12


def test_the_threshold_rule_follows_values_and_not_which_keys_are_given():
    task = make_task("kuhn")
    usual = PSRO().tuned(task)
    assert PSRO(threshold_best_response=0.7).tuned(task).model_dump() == usual.model_dump()
    assert PSRO(threshold_best_response=0.8).tuned(task).by_threshold
    assert not PSRO(threshold_best_response=0.8, by_threshold=False).tuned(task).by_threshold


@pytest.mark.parametrize(
    ("game", "games"), [("kuhn", 30_000), ("leduc", 11_250), ("connect4", 200)]
)
def test_short_games_of_luck_get_more_payoff_games(game, games):
    assert PSRO().tuned(make_task(game)).payoff_games == games


def test_each_response_gets_a_share_of_the_budget_even_when_it_is_extended(train):
    settings = {"scheme.responses": 5, "scheme.payoff_games": 10}
    train("rps", "ppo", "psro", episodes=100, settings=settings)
    run = train("rps", "ppo", "psro", episodes=300, settings=settings)
    assert [count for count, _ in run.archived()] == [*range(0, 100, 20), *range(100, 301, 40)]


@pytest.mark.long
def test_a_mixture_for_each_seat_makes_kuhn_hard_to_exploit(train):
    settings = {
        "scheme.responses": 12,
        "scheme.payoff_games": 20_000,
        "agent.games_per_iteration": 512,
    }
    run = train("kuhn", "ppo", "psro", episodes=500_000, settings=settings)
    assert run.history[-1]["exploitability"] < 0.06
    first, second = json.loads((run.path / "manifest.json").read_text())["scheme"]["mixtures"]
    assert first != second


def test_psro_needs_a_contest(train):
    with pytest.raises(SelfplayError, match="needs rivals"):
        train("ipd", "ppo", "psro", episodes=1)
