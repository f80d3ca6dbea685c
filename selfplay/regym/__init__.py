"""Regym's public functions and schemes, as a thin layer over selfplay."""

from selfplay.regym.agents import Agent
from selfplay.regym.builders import (
    build_A2C_Agent,
    build_DQN_Agent,
    build_ExpertIteration_Agent,
    build_MCTS_Agent,
    build_NeuralNet_Agent,
    build_PPO_Agent,
    build_Reinforce_Agent,
    build_SAC_Agent,
    build_TabularQ_Agent,
    load_population_from_path,
)
from selfplay.regym.evaluation import (
    compute_nash_average,
    compute_nash_averaging,
    compute_winrate_matrix_metagame,
    estimate_mcts_equivalent_strength,
    evolution_relative_population_performance,
    plot_winrate_matrix,
    relative_population_performance,
    solve_zero_sum_game,
)
from selfplay.regym.matches import (
    benchmark_agents_on_tasks,
    compute_winrates,
    play_multiple_matches,
    run_episode,
)
from selfplay.regym.parsing import (
    filter_relevant_configurations,
    initialize_agents,
    initialize_training_schemes,
)
from selfplay.regym.reshaping import (
    batch_vector_observation,
    flatten_and_turn_into_batch,
    flatten_last_dim_and_batch_vector_observation,
    keep_last_stack_and_batch_vector_observation,
    turn_into_single_element_batch,
)
from selfplay.regym.schemes import (
    DeltaDistributionalSelfPlay,
    DeltaLimitDistributionalSelfPlay,
    FullHistoryLimitSelfPlay,
    FullHistorySelfPlay,
    HalfHistoryLimitSelfPlay,
    HalfHistorySelfPlay,
    LastQuarterHistoryLimitSelfPlay,
    LastQuarterHistorySelfPlay,
    NaiveSelfPlay,
    PSRONashResponse,
)
from selfplay.regym.tasks import EnvType, Task, generate_task
from selfplay.regym.training import self_play_training
from selfplay.regym.trajectories import Trajectory
from selfplay.regym.wrappers import FrameStack

__all__ = [
    "Agent",
    "DeltaDistributionalSelfPlay",
    "DeltaLimitDistributionalSelfPlay",
    "EnvType",
    "FrameStack",
    "FullHistoryLimitSelfPlay",
    "FullHistorySelfPlay",
    "HalfHistoryLimitSelfPlay",
    "HalfHistorySelfPlay",
    "LastQuarterHistoryLimitSelfPlay",
    "LastQuarterHistorySelfPlay",
    "NaiveSelfPlay",
    "PSRONashResponse",
    "Task",
    "Trajectory",
    "batch_vector_observation",
    "benchmark_agents_on_tasks",
    "build_A2C_Agent",
    "build_DQN_Agent",
    "build_ExpertIteration_Agent",
    "build_MCTS_Agent",
    "build_NeuralNet_Agent",
    "build_PPO_Agent",
    "build_Reinforce_Agent",
    "build_SAC_Agent",
    "build_TabularQ_Agent",
    "compute_nash_average",
    "compute_nash_averaging",
    "compute_winrate_matrix_metagame",
    "compute_winrates",
    "estimate_mcts_equivalent_strength",
    "evolution_relative_population_performance",
    "filter_relevant_configurations",
    "flatten_and_turn_into_batch",
    "flatten_last_dim_and_batch_vector_observation",
    "generate_task",
    "initialize_agents",
    "initialize_training_schemes",
    "keep_last_stack_and_batch_vector_observation",
    "load_population_from_path",
    "play_multiple_matches",
    "plot_winrate_matrix",
    "relative_population_performance",
    "run_episode",
    "self_play_training",
    "solve_zero_sum_game",
    "turn_into_single_element_batch",
]
