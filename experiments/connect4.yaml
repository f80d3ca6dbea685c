# Connect Four from nothing, by Expert Iteration.
#   selfplay train experiments/connect4.yaml
version: 2
experiment:
  experiment_id: runs/connect4
  environment: connect4
  time: 5m
  seeds: [0]
  algorithms: [exit]
  self_play_training_schemes: [naive]
