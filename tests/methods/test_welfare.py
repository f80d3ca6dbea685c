import numpy as np
import pytest

from selfplay import Agent, SelfplayError, make_task
from selfplay.base import registry
from selfplay.methods.welfare import Welfare
from selfplay.rollouts.episodes import Episodes
from selfplay.rollouts.rollout import rollout


def game(*seats, length=None, spec=None):
    rewards = np.array(seats, np.float32).T[:, None]
    return Episodes(rewards, np.array([length or len(rewards)]), [], {}, spec=spec)


def test_inequity_aversion_by_hand():
    welfare = Welfare(kind="inequity-aversion", decay=0.9, alpha=0, beta=0.5)
    paid = welfare.of(game([0, 1, 0, 1], [0, 0, 0.5, 0])).rewards[:, 0]
    assert paid[:, 0] == pytest.approx([0, 0.5, -0.2, 0.32])
    assert paid[:, 1].tolist() == [0, 0, 0.5, 0]  # never ahead


def test_envy_counts_the_mean_gap_and_ends_with_the_game():
    welfare = Welfare(kind="inequity-aversion", decay=0.5, alpha=1, beta=0)
    paid = welfare.of(game([0, 0, 0], [2, 0, 0], [4, 0, 0], length=2)).rewards[:, 0]
    assert paid.T.tolist() == [[-3, -1.5, 0], [1, -0.5, 0], [4, 0, 0]]


@pytest.mark.parametrize(("name", "welfare"), [("ipd", 0), ("coin", 0.5)])
def test_guilt_is_milder_on_a_board(name, welfare):
    episodes = game([1], [0], spec=make_task(name).spec)
    assert Welfare(kind="inequity-aversion").of(episodes).rewards[0, 0, 0] == welfare


@pytest.mark.parametrize("name", ["ppo", "dqn", "pg"])
def test_an_agent_learns_from_its_welfare_and_returns_stay_the_games(name, scripted, rng):
    agent = registry.build("agent", Agent, name, {"welfare": "Utilitarian"})
    task = make_task("ipd", steps=2)
    episodes = rollout(task, [scripted(1), scripted(0)], np.array([[0, 1]]), rng, record=[0])
    assert agent.experience(episodes, 0).transitions()[1].tolist() == [-3, -3, 0]
    assert episodes.returns.tolist() == [[0, -6]]


@pytest.mark.parametrize(
    ("given", "message"),
    [("utilitarain", "did you mean 'utilitarian'"), ({"beta": 2}, "need welfare.kind")],
)
def test_mistakes(given, message):
    with pytest.raises(SelfplayError, match=message):
        registry.build("agent", Agent, "ppo", {"welfare": given})
