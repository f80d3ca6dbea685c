# LTFT cooperates with itself, and punishes a selfish DQN. Watch Training/seat_0/punishing.
#   selfplay train experiments/ltft.yaml
version: 2
experiment:
  experiment_id: runs/ltft
  environment: {name: ipd, reward_noise: 0.1}
  seeds: [0, 1, 2, 3]
  episodes: 800
  algorithms: [ltft]
  self_play_training_schemes: [independent, independent_against_dqn]
self_play_training_schemes:
  independent_against_dqn:
    agents: {1: dqn}
