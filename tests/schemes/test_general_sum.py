"""Independent learners, and level-1 best responses."""

import numpy as np
import pytest
import torch
from toy_games import ThreeSeats

from selfplay import SelfplayError, load, make_task
from selfplay.cli import printing
from selfplay.players.files import save_player
from selfplay.training.plan import make_plan


def test_each_seat_has_a_learner_and_the_result_seats_them(train):
    settings = {"scheme.agents": [{"welfare": "utilitarian"}], "agent.discount": 0}
    run, start = (
        train("ipd", "pg", "independent", episodes=200, settings=settings),
        make_task("ipd").replay(),
    )
    assert [load(run).act([start], seat=seat) for seat in (0, 1)] == [[0], [1]]
    assert load(run, learner="seat_1").act([start], seat=1) == [1]


def test_a_seats_own_agent_starts_from_its_own_defaults_at_the_runs_pace(tmp_path):
    settings = {"episodes": 9, "agent": {"discount": 0.5, "games_per_iteration": 3}}
    settings["scheme.agents"] = {0: "dqn", 2: {"learning_rate": 0.5}}
    plan = make_plan(ThreeSeats(), "pg", "independent", tmp_path, settings)
    assert {name: (type(a).__name__, a.discount) for name, a in plan.agents.items()} == {
        "seat_0": ("DQN", 0.99),
        "seat_1": ("PolicyGradient", 0.5),
        "seat_2": ("PolicyGradient", 0.5),
    }
    assert (plan.agent.games_per_iteration, plan.agents["seat_2"].learning_rate) == (3, 0.5)


@pytest.mark.parametrize(
    ("agents", "message"), [({2: "dqn"}, "not '2'"), ({1: "dqnn"}, "did you mean 'dqn'")]
)
def test_mistaken_seats(agents, message, train):
    with pytest.raises(SelfplayError, match=message):
        train("ipd", "pg", "independent", episodes=9, settings={"scheme.agents": agents})


@pytest.fixture
def level_0(tmp_path, make_learner):
    """Stores four copies of a strategy, given its logits of cooperating in the column seat."""

    def store(logits):
        learner = make_learner(make_task("ipd"), "lola-exact")
        learner.logits[:] = 20 * torch.tensor(logits)[:, None]
        learner.logits[0] = learner.logits[1, [0, 2, 1, 3, 4]]
        for copy in range(4):
            save_player(learner.player(), tmp_path / "level_0" / f"{copy}.pt")
        return {"scheme.against": tmp_path / "level_0", "scheme.populations": 2}

    return store


@pytest.mark.parametrize(
    ("logits", "rewards"),
    [([1, 1, 1, 1, 1], [0, -3]), pytest.param([1, 1, -1, -1, 1], [-1, -1], marks=pytest.mark.long)],
)
def test_level_1_exploits_a_pushover_and_not_tit_for_tat(logits, rewards, level_0, train):
    run = train("ipd", "dqn", "level-1", episodes=1600, settings=level_0(logits))
    report = run.scheme_state["report"]
    assert list(report.values()) == pytest.approx([*rewards, -1, -1, rewards[0] + 1])
    assert "gain from exploiting" in printing.run(run)
    populations = run.scheme_state["populations"].values()
    assert [len(ids) for ids in populations] == [2, 2] and len(np.unique([*populations])) == 4


def test_level_1_takes_an_experiment_and_resumes_exactly(train, tmp_path):
    short = {"game.steps": 4}
    for seed in range(2):
        options = {"episodes": 2, "seed": seed, "settings": short, "benchmark_games": 1}
        train("ipd", "amtft", out=f"level_0/run-{seed}/naive-amtft", **options)
    settings = short | {"scheme": {"against": tmp_path / "level_0", "populations": 2}}
    same = {"episodes": 20, "settings": settings | {"agent.min_memory": 4}}
    whole = train("ipd", "dqn", "level-1", out="whole", **same)
    train("ipd", "dqn", "level-1", callbacks=[lambda context: context.stop()], **same)
    parts = train("ipd", "dqn", "level-1", **same)
    assert parts.scheme_state == whole.scheme_state
    for learner in "response_0", "response_1":
        first, second = (load(run, learner=learner).network.head.weight for run in (whole, parts))
        assert torch.equal(first, second)


def test_level_1_refuses_too_few_players(level_0, train):
    settings = level_0([1] * 5)
    with pytest.raises(SelfplayError, match=r"5 populations, and scheme\.against gives 4"):
        train("ipd", "dqn", "level-1", episodes=9, settings=settings | {"scheme.populations": 5})
    assert train("ipd", "dqn", "level-1", episodes=9, settings=settings).finished
