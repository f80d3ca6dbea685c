# Parallel Nash Memory on Plark: a population of Pelicans and one of Panthers.
#   selfplay train experiments/nash_memory.yaml
#   selfplay exploit runs/nash_memory
version: 2
experiment:
  experiment_id: runs/nash_memory
  environment: {name: plark, random_starts: true, max_illegal_moves_per_turn: 2}
  time: 2m
  baselines: [plark-north, plark-buoys]
  seeds: [0]
  algorithms: [ppo]
  self_play_training_schemes: [nash-memory]
self_play_training_schemes:
  nash-memory: {videos: true}
