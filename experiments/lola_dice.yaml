# LOLA from samples, with two steps of looking ahead and with none: 100 updates of 256 games.
# Its second derivatives are noisy, so this uses a baseline, and more and shorter games than usual.
#   selfplay train experiments/lola_dice.yaml
version: 2
experiment:
  experiment_id: runs/lola_dice
  environment: {name: ipd, steps: 40}
  seeds: [0, 1, 2, 3]
  episodes: 25600
  checkpoints: 2
  algorithms: [lola, naive_learner]
  self_play_training_schemes: [independent]
agents:
  lola: &lola {type: lola-dice, games_per_iteration: 256, baseline: true, lookahead_rate: 0.3}
  naive_learner: {<<: *lola, lookaheads: 0}
