# Naive self-play chases its own last move round rock, paper and scissors; PSRO finds the mixture.
#   selfplay train experiments/rps_cycling.yaml
#   selfplay report runs/rps_circles
version: 2
experiment:
  experiment_id: runs/rps_circles
  environment: rps
  seeds: [0, 1]
  training_episodes: 20000
  save_interval: 2000
  algorithms: [dqn]
  self_play_training_schemes: [naive, psro]
