from collections import Counter

import gym_connect4  # noqa: F401
import numpy as np
import pytest
import torch
from matplotlib.figure import Figure

from selfplay import regym
from selfplay.regym import Agent, EnvType, generate_task

SEQUENTIAL, SIMULTANEOUS = (
    EnvType.MULTIAGENT_SEQUENTIAL_ACTION,
    EnvType.MULTIAGENT_SIMULTANEOUS_ACTION,
)
R, P, S = (Agent(lambda observation, legal, throw=throw: throw, "RPS"[throw]) for throw in range(3))
C = [[0.5, 0.9, 0.2], [0.1, 0.5, 0.7], [0.8, 0.3, 0.5]]
CNN = {
    "preprocessed_input_dimensions": [7, 6],
    "channels": [3, 4, 4, 6],
    "kernel_sizes": [3, 3, 3],
    "paddings": [1, 1, 0],
    "strides": [1, 1, 1],
    "final_feature_dim": 16,
    "use_batch_normalization": True,
    "residual_connections": [[0, 1], [1, 2]],
}


@pytest.fixture(autouse=True)
def seeded(tmp_path, monkeypatch):
    np.random.seed(0)  # noqa: NPY002
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def rps():
    return generate_task("RockPaperScissors-v0", SIMULTANEOUS)


@pytest.fixture
def four():
    return generate_task("Connect4-v0", SEQUENTIAL)


@pytest.mark.long
@pytest.mark.parametrize(
    ("name", "kind"), [("Connect4-v0", SEQUENTIAL), ("RockPaperScissors-v0", SIMULTANEOUS)]
)
@pytest.mark.parametrize("wrappers", [[], [lambda env: regym.FrameStack(env, 2)]])
def test_trajectories_are_what_the_gym_package_gives(name, kind, wrappers):
    task = generate_task(name, kind, wrappers)
    for trajectory in task.run_episodes([Agent("random")] * 2, 3, -1, training=False):
        seen = task.env.reset()
        for step in trajectory:
            assert np.array_equal(step.observation, seen)
            seen, reward, done, _ = task.env.step(step.action)
            assert np.array_equal(step.succ_observation, seen)
            assert (step.reward, step.done) == (reward, done)
        assert done


def test_frames_keep_the_players_apart(four):
    env, plain = regym.FrameStack(generate_task("Connect4-v0", SEQUENTIAL).env, 3), four.env
    first, stacked = plain.reset(), env.reset()
    assert stacked.shape == (2, 3, 3, 7, 6)
    after, stacked = plain.step(3)[0], env.step(3)[0]
    for player in (0, 1):
        assert np.array_equal(stacked[player], [first[player], first[player], after[player]])


def test_tasks_refuse_what_is_not_there():
    with pytest.raises(ValueError, match="unknown gym environment"):
        generate_task("Nothing-v0")
    with pytest.raises(ValueError, match="MULTIAGENT_SEQUENTIAL_ACTION"):
        generate_task("Connect4-v0")


def test_pinned_values(rps):
    assert regym.compute_winrate_matrix_metagame([R, P, S], 5, rps).tolist() == [
        [0.5, 0, 1],
        [1, 0.5, 0],
        [0, 1, 0.5],
    ]
    assert regym.relative_population_performance([R], [P], rps)[0] == pytest.approx(-0.5)
    evolution = regym.evolution_relative_population_performance
    assert evolution([R, P, S], [R, P, P], rps, 4)[0] == pytest.approx([0, 0, 1 / 6])
    assert evolution([R, P, S], [R, P, P], rps, 4, initial_index=2)[0] == pytest.approx([1 / 6])
    assert np.hstack(regym.solve_zero_sum_game([[2, -1], [-1, 1]])) == pytest.approx(
        [0.4, 0.6, 0.4, 0.6, 0.2, -0.2]
    )
    assert regym.compute_nash_averaging(C, True)[0] == pytest.approx(
        [0.191228, 0.312876, 0.495896], abs=1e-5
    )


def test_winrates_use_both_seats_unless_symmetrical(four):
    left = [Agent(lambda observation, legal: legal[0])] * 2
    assert regym.compute_winrate_matrix_metagame(left, 4, four)[0, 1] == 0.5
    assert regym.compute_winrate_matrix_metagame(left, 4, four, is_game_symmetrical=True)[0, 1] == 1
    for population, games, task in (
        ([], 1, four),
        (left, 0, four),
        (left, 1, generate_task("CartPole-v1")),
    ):
        with pytest.raises(ValueError, match="at least one"):
            regym.compute_winrate_matrix_metagame(population, games, task)


@pytest.mark.parametrize(
    ("scheme", "archived", "expected"),
    [
        (regym.DeltaDistributionalSelfPlay(0.5), 5, {"3": 1 / 3, "4": 1 / 3, "R": 1 / 3}),
        (regym.DeltaDistributionalSelfPlay(1), 4, {"R": 1}),
        (regym.DeltaLimitDistributionalSelfPlay(0), 2, {"0": 4 / 49, "1": 9 / 49, "R": 36 / 49}),
        (regym.NaiveSelfPlay, 3, {"R": 1}),
    ],
)
def test_opponents_follow_the_scheme(scheme, archived, expected):
    menagerie = [Agent("random", str(at)) for at in range(archived)]
    drawn = Counter(
        scheme.opponent_sampling_distribution(menagerie, R)[0].name for _ in range(3000)
    )
    assert {name: count / 3000 for name, count in drawn.items()} == pytest.approx(
        expected, abs=0.03
    )


def test_psro_archives_a_winner_every_seven_episodes(rps):
    scheme, menagerie, sizes = regym.PSRONashResponse(rps), [], []
    won = rps.run_episode([P, R], training=False)
    for _ in range(21):
        menagerie = scheme.curator(menagerie, P, won, 0, None)
        sizes.append(len(menagerie))
    assert [sizes.index(size) + 1 for size in (2, 3, 4)] == [7, 14, 21]
    assert scheme.meta_game.shape == (4, 4)
    assert [each.current_iteration_elapsed_episodes for each in scheme.statistics] == [7, 7, 7, 0]


def test_self_play_updates_at_the_horizon_archives_and_reloads(rps, tmp_path):
    agent, scheme = regym.build_PPO_Agent(rps, {"horizon": 50}, "ppo"), regym.FullHistorySelfPlay
    menagerie, trained, games = regym.self_play_training(
        rps, agent, scheme, 12, opci=3, initial_episode=100
    )
    assert (trained, len(games), agent.finished_episodes, agent.handled_experiences) == (
        agent,
        12,
        12,
        120,
    )
    assert [each.finished_episodes for each in menagerie] == [1, 5, 10]
    assert not any(each.training for each in menagerie)
    (folder,) = tmp_path.iterdir()
    assert (folder / "checkpoint_episode_105.pt").exists()
    assert [each.handled_experiences for each in regym.load_population_from_path(folder)] == [
        10,
        50,
        100,
    ]
    backwards = regym.load_population_from_path(folder, sort_fn=lambda path: -int(path[-6:-3]))
    assert backwards[0].finished_episodes == 10
    assert len(regym.self_play_training(rps, agent, scheme, 1)[0]) == 1  # no list is shared


def test_a_users_own_scheme_trains_a_best_response(rps):
    class Rock:
        name, seats = "rock", set()

        def opponent_sampling_distribution(self, menagerie, training_agent):
            return [R]

        def curator(self, menagerie, agent, trajectory, index, path):
            self.seats.add(index)
            return menagerie

    agent = regym.build_PPO_Agent(rps, {"horizon": 64, "learning_rate": 3e-3}, "ppo")
    before = agent.clone(training=False)
    regym.self_play_training(rps, agent, Rock(), 100, agent_position=1)
    winrates = regym.compute_winrate_matrix_metagame([agent, before, R], 50, rps)
    assert winrates[1, 2] < 0.7 < 0.95 < winrates[0, 2]
    assert Rock.seats == {1}


@pytest.mark.parametrize(
    ("build", "config"),
    [
        (
            regym.build_PPO_Agent,
            {"horizon": 8, "phi_arch": "None", "actor_arch": "RNN", "critic_arch": "RNN"},
        ),
        (
            regym.build_PPO_Agent,
            {
                "horizon": 8,
                "phi_arch": "CNN-MLP",
                "body_mlp_hidden_units": [8],
                "critic_arch": "MLP",
                **CNN,
            },
        ),
        (
            regym.build_PPO_Agent,
            {"horizon": 8, "state_preprocess_fn": lambda seen: torch.tensor(seen[1:]).view(1, -1)},
        ),
        (
            regym.build_DQN_Agent,
            {
                "learning_rate": 1e-3,
                "gamma": 0.99,
                "tau": 0.01,
                "batch_size": 8,
                "memoryCapacity": 1e3,
                "min_memory": 8,
                "nbrTrainIteration": 1,
                "double": False,
                "dueling": False,
                "use_PER": True,
                "PER_alpha": 0.7,
                "use_cuda": False,
                "epsstart": 0.8,
                "epsend": 0.05,
                "epsdecay": 1e3,
            },
        ),
        (
            regym.build_ExpertIteration_Agent,
            {
                "use_apprentice_in_expert": True,
                "mcts_budget": 4,
                "mcts_rollout_budget": 3,
                "mcts_exploration_factor": 2,
                "mcts_use_dirichlet": True,
                "mcts_dirichlet_alpha": 1,
                "mcts_dirichlet_strength": 1,
                "temperature": 1,
                "drop_temperature_after_n_moves": 4,
                "games_per_iteration": 2,
                "num_epochs_per_iteration": 2,
                "batch_size": 16,
                "learning_rate": 1e-3,
                "feature_extractor_arch": "CNN",
                "post_feature_extractor_hidden_units": [8],
                "critic_gate_fn": "tanh",
                "state_preprocessing_fn": "batch_vector_observation",
                "data_augmentation_fn": "generate_horizontal_symmetry",
                "average_episode_returns_with_mcts_values": True,
                "initial_max_generations_in_memory": 1,
                "memory_increase_step": 1,
                "increase_memory_every_n_generations": 2,
                "final_max_generations_in_memory": 3,
                **CNN,
            },
        ),
        (
            regym.build_ExpertIteration_Agent,
            {
                "use_apprentice_in_expert": False,
                "mcts_budget": 9,
                "mcts_rollout_budget": 50,
                "games_per_iteration": 2,
                "critic_gate_fn": "None",
            },
        ),
        (
            regym.build_ExpertIteration_Agent,
            {"mcts_budget": 4, "games_per_iteration": 2, "state_preprocessing_fn": np.ravel},
        ),
        (
            regym.build_ExpertIteration_Agent,
            {
                "mcts_budget": 4,
                "games_per_iteration": 2,
                "use_agent_modelling": True,
                "use_true_agent_models_in_mcts": True,
                "request_observed_action": True,
                "post_feature_extractor_policy_inference_hidden_units": [8],
                "post_feature_extractor_actor_critic_hidden_units": [8],
            },
        ),
    ],
)
def test_every_key_builds_an_agent_that_learns_only_while_training(build, config, four):
    agent = build(four, config, "agent")
    twin, frozen = agent.clone(), agent.clone(training=False)
    four.run_episodes([agent, frozen], 2, 2, training=False)
    assert agent.finished_episodes == 0
    four.run_episodes([frozen, agent], 4, 1, training=True)
    assert (agent.finished_episodes, twin.finished_episodes, frozen.finished_episodes) == (4, 0, 0)
    now, then = (each.state_dict()["network"]["head.weight"] for each in (agent, twin))
    assert not torch.equal(now, then)
    assert agent.requires_environment_model == (build is regym.build_ExpertIteration_Agent)


def test_a_neural_net_agent_copies_its_network(rps):
    net = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(30, 3))
    net[1].bias.data = torch.tensor([0.0, 99, 0])
    agent = regym.build_NeuralNet_Agent(rps, {"neural_net": net}, "paper")
    net[1].bias.data = torch.tensor([0.0, 0, 99])
    assert rps.run_episode([agent, R], training=False).cumulative_reward == [10, -10]


def test_mcts_equivalent_strength(four):
    config = {
        "budget": 2,
        "rollout_budget": 50,
        "selection_phase": "puct",
        "exploration_factor_puct": 2,
        "exploration_factor_ucb1": 1.41,
        "use_dirichlet": True,
        "dirichlet_alpha": 1,
        "dirichlet_strength": 0.2,
    }
    agent = regym.build_MCTS_Agent(four, config | {"budget": 50}, "mcts")
    budget, games = regym.estimate_mcts_equivalent_strength(agent, four, 0.4, config, 500, 40, 100)
    assert 42 < budget < 250
    assert Counter(games["agent_position"][games["mcts_budget"] == budget].tolist()) == {
        0: 50,
        1: 50,
    }
    with pytest.warns(UserWarning, match="no budget up to 4"):
        assert (
            regym.estimate_mcts_equivalent_strength(agent, four, 0.4, config, 4, 2, 20)[0] is None
        )


def test_the_heatmap_is_red_for_losing_and_blue_for_winning():
    axes = regym.plot_winrate_matrix(C, xlabels="xyz", ax=Figure().add_subplot(), cbar=True)
    (losing, winning), image = np.array([0.1, 0.9]), axes.images[0]
    assert np.argmax(image.cmap(losing)[:3]) == 0
    assert np.argmax(image.cmap(winning)[:3]) == 2
    assert len(axes.texts) == 9
