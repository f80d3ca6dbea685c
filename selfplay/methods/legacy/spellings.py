"""Regym's names for settings. A dotted name on the right reaches into a section."""

from collections.abc import Mapping
from typing import Any

from selfplay.methods.legacy.networks import SECTION, RegymNetwork
from selfplay.rules.task import Spec

NETWORK = {key: f"{SECTION}.{key}" for key in RegymNetwork.model_fields}
PPO = NETWORK | {
    "mini_batch_size": "batch_size",
    "optimization_epochs": "epochs",
    "gae_tau": "gae_lambda",
    "ppo_ratio_clip": "clip",
}
EXPERT_ITERATION = NETWORK | {
    "use_apprentice_in_expert": "guided",
    "mcts_budget": "search.simulations",
    "mcts_rollout_budget": "playout_steps",
    "mcts_exploration_factor": "search.exploration",
    "mcts_use_dirichlet": "search.noise",
    "mcts_dirichlet_alpha": "search.dirichlet_alpha",
    "mcts_dirichlet_strength": "search.dirichlet_strength",
    "drop_temperature_after_n_moves": "greedy_after",
    "num_epochs_per_iteration": "epochs",
    "critic_gate_fn": "bounded_values",
    "data_augmentation_fn": "symmetries",
    "average_episode_returns_with_mcts_values": "average_values",
    "initial_max_generations_in_memory": "generations.first",
    "memory_increase_step": "generations.step",
    "increase_memory_every_n_generations": "generations.every",
    "final_max_generations_in_memory": "generations.last",
}
DQN = NETWORK | {
    "nbrTrainIteration": "updates_per_decision",
    "gamma": "discount",
    "memoryCapacity": "memory",
    "use_PER": "prioritised",
    "PER_alpha": "priority_exponent",
    "epsstart": "epsilon_start",
    "epsend": "epsilon_end",
    "epsdecay": "epsilon_decay",
}
SAC = NETWORK | {"gamma": "discount", "max_entropy_target_proportion": "entropy_target"}
MCTS = {
    "budget": "simulations",
    "rollout_budget": "playout_steps",
    "selection_phase": "selection",
    "use_dirichlet": "noise",
}

POPULATION = {"meta_game_solver": "meta_solver", "games_per_eval_matchup": "payoff_games"}
FIXED = {
    "opponents": "against",
    "opponents_path": "against",
    "target_winrate": "desired_winrate",
}
EXPERIMENT = {"checkpoint_at_iterations": "checkpoints", "benchmarking_episodes": "benchmark_games"}


def function_as_switch(given: Any) -> Any:
    """Regym names a function where we have a switch, as in `critic_gate_fn: tanh`."""
    name = given.get("name") if isinstance(given, Mapping) else given
    meanings = {"tanh": True, "generate_horizontal_symmetry": True, "none": False}
    return meanings.get(str(name).lower(), given)


def env_type(spec: Spec) -> str:
    """Regym's name for the way in which a game's seats take turns."""
    if spec.seats == 1:
        return "single-agent"
    return "multiagent-simultaneous" if spec.simultaneous else "multiagent-sequential"
