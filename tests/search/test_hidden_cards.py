import numpy as np
import pytest
from card_games import TUTORIAL

import selfplay
from selfplay import CHANCE, SelfplayError, load, make_task
from selfplay.games.euchre.cards import SUIT


def somewhere(task, rng, moves):
    position = task.replay([3] if task.spec.seeded else [])
    while position.time < moves or position.player == CHANCE:
        position = position.play(int(rng.choice(position.legal_actions)))
    return position


@pytest.mark.parametrize(("game", "moves"), [("euchre", 9), ("liars-dice", 0), (TUTORIAL.Whist, 5)])
def test_a_search_never_reads_a_hidden_card(game, moves, train, rng):
    task = make_task(game)
    trained = load(train(task, episodes=2, baselines=[]), simulations=32)
    position = somewhere(task, rng, moves)
    seat = np.array([position.player])
    worlds = [position.state, *(task.redeal(position.state, seat, rng) for _ in range(3))]
    others = {task.observe(world, (seat + 1) % 2)[0].tobytes() for world in worlds}
    assert len(others) > 1
    for player in (load("ismcts:36"), trained):
        answers = []
        for world in worlds:
            decide = player.begin(seat, np.random.default_rng(0))
            decision = decide(selfplay.View.of(task, world, seat, position.time))
            answers.append([*decision.policy[0], *decision.notes["values"][0]])
        assert answers == answers[:1] * 4


def test_euchre_deals_again_only_what_play_has_left_possible(rng):
    task = make_task("euchre")
    for _ in range(20):
        position = somewhere(task, rng, 14)
        seats = np.full(20, position.player)
        before = task.layout.one(position.state[0])
        worlds = task.redeal(position.state.repeat(20, axis=0), seats, rng)
        assert (task.observe(worlds, seats)[0] == position.observation()).all()
        for places in task.layout.many(worlds)["places"]:
            assert sorted(places) == sorted(before.places)
            held = places < 4
            assert not before.voids[places[held], SUIT[before.trump][held]].any()


def test_ismcts_beats_random_and_needs_the_rule():
    result = selfplay.match("ismcts:100", "random", task="euchre", games=100)
    assert result.returns[0] > result.return_margin
    with pytest.raises(SelfplayError, match="use ismcts:100"):
        selfplay.match("mcts:100", "random", task="euchre")
    with pytest.raises(SelfplayError, match="give the game a `redeal` rule"):
        selfplay.match("ismcts:100", "random", task="kuhn")
