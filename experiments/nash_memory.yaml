# Parallel Nash Memory on Plark: a population of Pelicans and one of Panthers.
#   selfplay train experiments/nash_memory.yaml
#   selfplay exploit runs/nash_memory
version: 2
experiment:
  experiment_id: runs/nash_memory
  environment: {name: plark, random_starts: true, max_illegal_moves_per_turn: 2}
  episodes: 200000
  baselines: [plark-north, plark-buoys]
  seeds: [0]
  algorithms: [ppo]
  self_play_training_schemes: [nash-memory]
self_play_training_schemes:
  nash-memory:
    # Self-play alone never meets a line of buoys, or a Panther that runs straight north.
    first_players: [plark-buoys]
    second_players: [plark-north, plark-walk]
    training_steps: 400000  # a Pelican takes long to catch up with the script
    retraining_prob: 1
    testing_interval: 9
    videos: true
