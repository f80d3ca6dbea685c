# Exact LOLA finds tit-for-tat where naive learners defect. Each game is one update.
#   selfplay train experiments/lola_exact.yaml
version: 2
experiment:
  experiment_id: runs/lola_exact
  environment: ipd
  seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19,
    20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35, 36, 37, 38, 39]
  episodes: 200
  algorithms: [lola, naive_learner]
  self_play_training_schemes: [independent]
  cross_play:
    game: {steps: 100}
agents:
  lola: {type: lola-exact}
  naive_learner: {type: lola-exact, lookahead_rate: 0}
