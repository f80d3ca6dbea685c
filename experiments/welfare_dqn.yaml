# DQN in the Coin Game: selfish learners take every coin, and those with a welfare only their own.
#   selfplay train experiments/welfare_dqn.yaml
version: 2
experiment:
  experiment_id: runs/welfare_dqn
  environment: {name: coin, steps: 100}
  seeds: [0, 1, 2, 3]
  episodes: 3200
  algorithms: [dqn_selfish, dqn_utilitarian, dqn_fair]
  self_play_training_schemes: [independent]
agents:
  dqn_selfish:
  dqn_utilitarian: {welfare: utilitarian}
  dqn_fair: {welfare: inequity-aversion}
