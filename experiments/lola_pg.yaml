# LOLA-PG in the Coin Game, against the same learner without its look-ahead. Watch
# PerEpisode/own_colour_seat_0. Each run takes two minutes on one core.
#   selfplay train experiments/lola_pg.yaml
version: 2
experiment:
  experiment_id: runs/lola_pg
  environment: coin
  seeds: [0, 1]
  episodes: 96000
  checkpoints: 4
  log_games: 4000
  algorithms: [lola, naive_learner]
  self_play_training_schemes: [independent]
agents:
  lola: {type: lola-pg}
  naive_learner: {type: lola-pg, lookahead_rate: 0}
