"""Regym's names for settings. A dotted name on the right reaches into a section."""

from collections.abc import Mapping
from typing import Any

from selfplay.methods.legacy.networks import RegymNetwork
from selfplay.rules.task import Spec

#: Sections for keys that take more than another name. `agents.translated` then replaces them.
FOR_NETWORK, FOR_LEARNING = "regym_network", "regym_learning"

NETWORK = {key: f"{FOR_NETWORK}.{key}" for key in RegymNetwork.model_fields} | {
    "phi_arch_kernels": f"{FOR_NETWORK}.kernel_sizes",
    "phi_arch_strides": f"{FOR_NETWORK}.strides",
    "phi_arch_paddings": f"{FOR_NETWORK}.paddings",
    "phi_arch_feature_dim": f"{FOR_NETWORK}.final_feature_dim",
    "pre_processing_fn": f"{FOR_NETWORK}.state_preprocess_fn",
    "nbr_actor": f"{FOR_LEARNING}.actors",
}
PPO = NETWORK | {
    "mini_batch_size": "batch_size",
    "optimization_epochs": "epochs",
    "gae_tau": "gae_lambda",
    "ppo_ratio_clip": "clip",
    "standardized_adv": "normalise_advantages",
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
    # Regym once counted its memory in samples.
    "initial_memory_size": f"{FOR_LEARNING}.first_memory",
    "increase_memory_size_by": "generations.step",
    "memory_size_increase_frequency": "generations.every",
    "end_memory_size": "generations.last",
    "use_dirichlet": f"{FOR_LEARNING}.noise",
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
SAC = NETWORK | {
    "gamma": "discount",
    "max_entropy_target_proportion": "entropy_target",
    "memory_size": "memory",
    "update_after": "min_memory",
    "update_every": f"{FOR_LEARNING}.update_every",
}
POLICY_GRADIENT = NETWORK | {"episodes_before_update": "games_per_iteration"}
TABULAR_Q = {
    "nbr_actor": "games_per_iteration",
    "discount_factor": "discount",
    "epsilon_greedy": "epsilon",
    "use_repeated_update_q_learning": "repeated_updates",
}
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
FIXED_AGENTS = {
    "rockagent": "rps-rock",
    "paperagent": "rps-paper",
    "scissorsagent": "rps-scissors",
    "randomagent": "random",
}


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
