"""Regym's agents as its scripts use them: loaded, rewired, subclassed and benchmarked."""

from functools import partial

import numpy as np
import pytest
import torch

import selfplay
from selfplay import SelfplayError, regym
from selfplay.regym import Agent, EnvType, generate_task

SEQUENTIAL = EnvType.MULTIAGENT_SEQUENTIAL_ACTION
KINDS = {
    "Connect4-v0": SEQUENTIAL,
    "KuhnPoker-v0": SEQUENTIAL,
    "RockPaperScissors-v0": EnvType.MULTIAGENT_SIMULTANEOUS_ACTION,
}
ROCK, PAPER, RANDOM = Agent("rps-rock"), Agent("rps-paper"), Agent("random")
PPO = {"horizon": 20, "learning_rate": 3e-3}


@pytest.fixture(autouse=True)
def seeded(tmp_path, monkeypatch):
    np.random.seed(0)  # noqa: NPY002
    monkeypatch.chdir(tmp_path)


def task_of(name, **more):
    return generate_task(name, KINDS[name], **more)


@pytest.fixture
def rps():
    return task_of("RockPaperScissors-v0")


def weights(agent):
    return torch.cat([each.detach().flatten() for each in agent.algorithm.model.parameters()])


def test_a_distribution_gets_indices_and_weights():
    menagerie = [Agent("random", str(at)) for at in range(9)]
    scheme = regym.DeltaLimitDistributionalSelfPlay(0.0, np.random.choice)
    drawn = [scheme.opponent_sampling_distribution(menagerie, ROCK)[0].name for _ in range(2000)]
    assert drawn.count("rps-rock") / 2000 == pytest.approx(0.645, abs=0.03)
    oldest = regym.DeltaLimitDistributionalSelfPlay(0.5, lambda agents: agents[0])
    assert oldest.opponent_sampling_distribution(menagerie, ROCK) == [menagerie[5]]


def test_a_loaded_agent_trains_on_with_its_settings(rps):
    agent = regym.build_PPO_Agent(rps, PPO, "ppo")
    regym.self_play_training(rps, agent, regym.FullHistorySelfPlay, 4, menagerie_path="first")
    population = regym.load_population_from_path("first/DeltaUniform_0.0-ppo")
    assert torch.equal(weights(population[-1]), weights(agent))
    menagerie, again, _ = regym.self_play_training(
        rps, population[-1], regym.FullHistorySelfPlay, 6, menagerie=population, initial_episode=4
    )
    assert (again.finished_episodes, again.algorithm.num_updates) == (10, 5)
    assert 0 < (weights(again) - weights(agent)).abs().max() < 0.1
    assert torch.equal(weights(menagerie[len(population) - 1]), weights(agent))
    assert rps.total_episodes_run == 10


def test_a_runs_checkpoint_trains_on_as_the_runs_agent(rps, train):
    run = train("RockPaperScissors-v0", "dqn", episodes=2, settings={"agent.min_memory": 4})
    (agent,) = regym.load_population_from_path(run.path)
    before = weights(agent)
    regym.self_play_training(rps, agent, regym.NaiveSelfPlay, 2)
    assert not torch.equal(before, weights(agent))


def test_an_agent_that_cannot_learn_says_so(rps):
    with pytest.warns(UserWarning, match="cannot learn"):
        regym.self_play_training(rps, Agent("random"), regym.NaiveSelfPlay, 1)
    agent = regym.build_PPO_Agent(rps, PPO, "ppo")
    agent.training = False
    with pytest.warns(UserWarning, match="learns nothing"):
        regym.self_play_training(rps, agent, regym.NaiveSelfPlay, 1)


@pytest.mark.parametrize("name", KINDS)
def test_a_function_that_is_set_later_is_what_the_network_sees(name):
    task = task_of(name)
    agent = regym.build_PPO_Agent(task, PPO, "ppo")
    task.run_episodes([agent, agent], 10, 1, training=True)

    def games(function):
        agent.state_preprocess_fn = function
        task.rng = np.random.default_rng(0)
        return [game.moves for game in task.run_episodes([agent, agent], 50)]

    assert games(lambda seen: torch.tensor(seen.copy())[None]) == games(None)
    assert games(lambda seen: -50 * seen) != games(None)
    with pytest.raises(SelfplayError, match="gives 2 numbers"):
        games(lambda seen: seen.ravel()[:2])


def test_an_untrained_agent_is_built_again_for_a_function_of_another_size(rps):
    agent = regym.build_PPO_Agent(rps, PPO, "ppo")
    agent.state_preprocess_fn = lambda seen: seen[-1]
    rps.run_episodes([agent, ROCK], 2, training=True)
    assert (agent.algorithm.model.layout.observation, agent.algorithm.num_updates) == ((10,), 1)


@pytest.mark.long
def test_a_model_plays_the_newest_frame_of_a_stack():
    pytest.importorskip("gym_connect4")
    model = regym.build_PPO_Agent(task_of("Connect4-v0"), PPO, "ppo").algorithm.model
    stacked = task_of("Connect4-v0", wrappers=[partial(regym.FrameStack, num_stack=2)])
    newest = regym.keep_last_stack_and_batch_vector_observation
    config = {"neural_net": model, "pre_processing_fn": newest}
    agent = regym.build_NeuralNet_Agent(stacked, config, "net")
    assert stacked.run_episode([agent, RANDOM], training=False)[-1].done


def test_kuhn_shows_what_its_gym_package_does():
    task = task_of("KuhnPoker-v0")
    end = task.core.replay([2, 0, 0, 1, 1])  # the king checks, and calls the jack's bet
    before_a_bet, after_it = [0, 1, 0, 0, 0, 1], [0, 0, 1, 1, 0, 0]
    (seen,) = task.core.native(end.state, np.array([0]))
    assert seen.tolist() == [1, 0, 0, 0, 1, *before_a_bet, *after_it, 2, 2]
    assert task.observation_dim == 19


LEARNERS = {
    "a2c": {"k_steps": 5, "samples_before_update": 10, "discount_factor": 0.5, "adam_eps": 1e-5}
    | {"learning_rate": 0.01},
    "reinforce": {"episodes_before_update": 2, "learning_rate": 0.01, "adam_eps": 1e-5},
    "sac": {"memory_size": 1e3, "alpha": 0.05, "update_after": 20, "update_every": 5, "gamma": 0.5}
    | {"tau": 0.05, "batch_size": 32, "use_cuda": False},
    "tabularqlearning": {"learning_rate": 0.5, "discount_factor": 0.5, "epsilon_greedy": 0.3},
    "tabularqlearning_ruql": {"use_repeated_update_q_learning": True, "discount_factor": 0.5},
}


@pytest.mark.parametrize("name", LEARNERS)
def test_each_kind_of_agent_learns_to_beat_rock(name, rps):
    (agent,) = regym.initialize_agents(rps, {name: LEARNERS[name]})
    rps.extend_task({1: ROCK})
    _, (before,) = regym.benchmark_agents_on_tasks([rps], [agent], 200, True)
    rps.run_episodes([agent], 100, 1, training=True)
    (winrate,), (after,) = regym.benchmark_agents_on_tasks([rps], [agent], 200, True)
    assert before < 2 and after > 7 and winrate > 0.95


def test_sections_become_schemes(rps):
    sections = {"psro": {"threshold_best_response": 0.6}, "deltauniform-a": {"delta": 0.25}}
    sections |= {"lastquarterhistorylimitselfplay": None, "naiveselfplay": None, "other": {}}
    listed = {"schemes": ["psro", "delta", "last", "naive"]}
    kept = regym.filter_relevant_configurations(listed, sections, "schemes")
    assert [scheme.name for scheme in regym.initialize_training_schemes(kept, rps)] == [
        "PSRO", "DeltaUniform_0.25", "DeltaLimitUniform_0.75", "NaiveSP",
    ]  # fmt: skip


def test_matches_follow_agents_round_the_table(rps):
    winrates, games = regym.play_multiple_matches(rps, [ROCK, PAPER], 5, keep_trajectories=True)
    assert winrates.tolist() == [0, 1]
    assert regym.compute_winrates(games) == [0.4, 0.6]
    assert games[0].agent_specific_cumulative_reward(1) == 10
    assert regym.play_multiple_matches(rps, [ROCK, ROCK], 3).tolist() == [0.5, 0.5]
    assert regym.run_episode(rps, [PAPER, ROCK], training=False).winner == 0
    assert rps.total_episodes_run == 9
    nash, ratings = regym.compute_nash_average([[0, 1], [-1, 0]], steps=10)
    assert [*nash, *ratings] == pytest.approx([1, 0, 0, -1], abs=1e-6)


class Diarist(Agent):
    """Plays the first legal move, and writes down every call."""

    def __init__(self, name):
        super().__init__(name=name)
        self.actor, self.algorithm, self.calls = "its own", "its own", []

    def model_free_take_action(self, observation, legal_actions, multi_action=False):
        self.calls.append("act")
        return torch.tensor([legal_actions[0]])

    def handle_experience(self, o, a, r, succ_o, done=False):
        super().handle_experience(o, a, r, succ_o, done)
        self.calls.append((int(o[1].sum()), a, r, int(succ_o[1].sum()), done))


def test_a_subclass_gets_each_experience_before_its_next_decision():
    task, agent = task_of("Connect4-v0"), Diarist("diarist")
    right = Agent(lambda observation, legal: legal[-1])
    task.run_episode([agent, right], training=True)
    experiences = [(discs, 0, float(discs == 3), discs + 1, discs == 3) for discs in range(4)]
    assert agent.calls == [call for each in experiences for call in ("act", each)]
    assert (agent.name, agent.handled_experiences, agent.finished_episodes) == ("diarist", 4, 1)
    assert regym.compute_winrate_matrix_metagame([agent, right], 2, task)[0, 1] == 0.5
    assert agent.handled_experiences == 4
    menagerie, _, _ = regym.self_play_training(task, agent, regym.FullHistorySelfPlay, 2)
    assert [(type(each), each.training) for each in menagerie] == [(Diarist, False)] * 2


@pytest.mark.long
def test_a_model_based_subclass_gets_a_copy_of_the_environment():
    pytest.importorskip("gym_connect4")

    class Greedy(Agent):
        def model_based_take_action(self, env, observation, player_index, multi_action=False):
            wins = [move for move in env.get_moves() if env.clone().step(move)[1][player_index] > 0]
            return (wins or env.get_moves())[-1]

    task = task_of("Connect4-v0")
    left = Agent(lambda observation, legal: legal[0])
    assert regym.run_episode(task.env, [Greedy("greedy", True), left], False).winner == 0


def test_a_player_of_fewer_frames_sees_the_newest(train):
    player = selfplay.load(train("connect4", episodes=2))
    plain, stacked = (selfplay.make_task("connect4", frame_stack=n).replay([3, 2]) for n in (1, 3))
    assert np.array_equal(player.policy([plain]), player.policy([stacked]))
    table = selfplay.load(train("connect4", "tabular-q", episodes=2, out="table"))
    with pytest.raises(SelfplayError, match="plays connect4"):
        table.policy([stacked])
