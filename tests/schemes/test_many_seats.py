import pytest
from card_games import highest

import selfplay
from selfplay import SelfplayError
from selfplay.reporting.study import study

GAMES = {
    "prize": {"seats": 2},
    "pairs": {"seats": 4, "teams": ((0, 2), (1, 3))},
    "three": {"seats": 3},
}
SCHEMES = {
    "psro": {"responses": 3, "payoff_games": 30},
    "pfsp": {"archives": 4},
    "league": {"archives": 3},
}


@pytest.mark.parametrize("game", GAMES)
@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_population_learns_for_any_number_of_seats(scheme, game, train):
    task = highest(**GAMES[game])
    agent = {"learning_rate": 0.02, "entropy_weight": 0.01, "network": {"width": 8}}
    settings = {"scheme": SCHEMES[scheme], "agent": agent | {"games_per_iteration": 32}}
    games = 2700 if scheme == "league" else 900  # it has three learners
    run = train(task, "ppo", scheme, episodes=games, checkpoints=2, settings=settings)
    result = selfplay.match(run, "random", task, games=300)
    assert result.score > result.even + 0.15
    assert "elo" in run.history[-1]
    assert study(run.path).findings


def test_a_learner_takes_all_the_seats_of_its_team(train):
    seen = set()

    class Watching(selfplay.Scheme):
        def begin(self, context):
            context.archive()

        def opponents(self, context, seat):
            return {context.menagerie.ids()[0]: 1.0}

        def update(self, context, played):
            seen.update(map(tuple, (played.lineups == played.names.index("main")).tolist()))
            assert len(played.scores()) == len(played.lineups)

    train(highest(**GAMES["pairs"]), "ppo", Watching(), episodes=40)
    assert seen == {(True, False, True, False), (False, True, False, True)}


def test_what_needs_two_teams_says_so(train):
    with pytest.raises(SelfplayError, match="needs two teams"):
        train(highest(), "ppo", "pipeline-psro", episodes=2)
    with pytest.raises(SelfplayError, match="one of nash"):
        train(highest(), "ppo", "psro", episodes=2, settings={"scheme.meta_solver": "replicator"})
    ranked = {"scheme": {"meta_solver": "alpha-rank", "responses": 2, "payoff_games": 4}}
    assert len(train(highest(), "ppo", "psro", episodes=8, settings=ranked).menagerie) == 3
