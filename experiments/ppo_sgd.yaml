# PPO by plain gradient descent, without momentum.
#   selfplay train experiments/ppo_sgd.yaml
version: 2
experiment:
  experiment_id: runs/ppo_sgd
  environment: tictactoe
  episodes: 60000
  seeds: [0]
  algorithms: [ppo]
  self_play_training_schemes: [naive]
agents:
  ppo:
    optimiser: sgd
    epochs: 4
