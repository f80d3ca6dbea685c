# An experiment in Regym's own keys. Either command runs it:
#   python experiments/regym_self_play.py --config experiments/regym_connect4.yaml
#   selfplay train experiments/regym_connect4.yaml
experiment:
  experiment_id: runs/regym_connect4
  environment: {name: Connect4-v0, env_type: multiagent-sequential, frame_stack: 2}
  number_of_runs: 1
  checkpoint_at_iterations: [500, 1000, 2000]
  benchmarking_episodes: 50
  algorithms: [ppo_mlp]
  self_play_training_schemes: [deltauniform_half, psro]
agents:
  ppo_mlp:
    horizon: 512
    mini_batch_size: 128
    optimization_epochs: 4
    discount: 0.99
    use_gae: true
    gae_tau: 0.95
    ppo_ratio_clip: 0.2
    entropy_weight: 0.01
    gradient_clip: 1
    learning_rate: 1e-3
    phi_arch: MLP
    actor_arch: None
    critic_arch: None
self_play_training_schemes:
  deltauniform_half: {delta: 0.5}
  psro: {threshold_best_response: 0.7, match_outcome_rolling_window_size: 100}
