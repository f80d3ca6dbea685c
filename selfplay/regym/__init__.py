"""Regym's public functions and schemes, as a thin layer over selfplay."""

from selfplay.regym.agents import (
    Agent,
    build_DQN_Agent,
    build_ExpertIteration_Agent,
    build_MCTS_Agent,
    build_NeuralNet_Agent,
    build_PPO_Agent,
    load_population_from_path,
)
from selfplay.regym.evaluation import (
    compute_nash_averaging,
    compute_winrate_matrix_metagame,
    estimate_mcts_equivalent_strength,
    evolution_relative_population_performance,
    plot_winrate_matrix,
    relative_population_performance,
    solve_zero_sum_game,
)
from selfplay.regym.schemes import (
    DeltaDistributionalSelfPlay,
    DeltaLimitDistributionalSelfPlay,
    FullHistorySelfPlay,
    HalfHistorySelfPlay,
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
    "FullHistorySelfPlay",
    "HalfHistorySelfPlay",
    "LastQuarterHistorySelfPlay",
    "NaiveSelfPlay",
    "PSRONashResponse",
    "Task",
    "Trajectory",
    "build_DQN_Agent",
    "build_ExpertIteration_Agent",
    "build_MCTS_Agent",
    "build_NeuralNet_Agent",
    "build_PPO_Agent",
    "compute_nash_averaging",
    "compute_winrate_matrix_metagame",
    "estimate_mcts_equivalent_strength",
    "evolution_relative_population_performance",
    "generate_task",
    "load_population_from_path",
    "plot_winrate_matrix",
    "relative_population_performance",
    "self_play_training",
    "solve_zero_sum_game",
]
