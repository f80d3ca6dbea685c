# PPO with a KL penalty that adapts. Watch Training/kl_of_iteration and Training/kl_weight.
#   selfplay train experiments/ppo_adaptive_kl.yaml
version: 2
experiment:
  experiment_id: runs/ppo_adaptive_kl
  environment: tictactoe
  episodes: 60000
  seeds: [0]
  algorithms: [ppo]
  self_play_training_schemes: [naive]
agents:
  ppo:
    epochs: 4
    extensions:
      adaptive-kl: {weight: 0.2, target: 0.01}
