# A league against prioritised fictitious self-play, on Connect Four.
#   selfplay train experiments/league.yaml --workers 2
version: 2
experiment:
  experiment_id: runs/league
  environment: connect4
  time: 1m
  seeds: [0]
  algorithms: [ppo]
  self_play_training_schemes: [league, pfsp]
