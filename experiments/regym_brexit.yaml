# BRExIt against the players that regym_connect4.yaml has trained, in Regym's own keys.
#   python experiments/regym_fixed_opponents.py --config experiments/regym_brexit.yaml \
#       --opponents_path runs/regym_connect4
experiment:
  experiment_id: runs/regym_brexit
  environment: {name: Connect4-v0, env_type: multiagent-sequential, frame_stack: 2}
  desired_winrate: 0.9
  training_episodes: 400
  max_episodes: 4000
  benchmarking_episodes: 200
  num_envs: -1
  algorithms: [expert_iteration_brexit]
agents:
  expert_iteration_brexit:
    use_apprentice_in_expert: true
    mcts_budget: 50
    mcts_exploration_factor: 2
    mcts_use_dirichlet: true
    drop_temperature_after_n_moves: 10
    use_agent_modelling: true
    use_learnt_opponent_models_in_mcts: true
    games_per_iteration: 200
    num_epochs_per_iteration: 5
    batch_size: 256
    initial_max_generations_in_memory: 2
    increase_memory_every_n_generations: 2
    memory_increase_step: 1
    final_max_generations_in_memory: 6
    data_augmentation_fn: generate_horizontal_symmetry
    feature_extractor_arch: CNN
    preprocessed_input_dimensions: [7, 6]
    channels: [6, 12, 12]
    kernel_sizes: [3, 3]
    paddings: [1, 1]
    strides: [1, 1]
    final_feature_dim: 64
    post_feature_extractor_policy_inference_hidden_units: [32]
    post_feature_extractor_actor_critic_hidden_units: [64]
