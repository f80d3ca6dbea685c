# Plain policy gradient in Bach or Stravinsky with a way to defect, under three welfares.
#   selfplay train experiments/pg.yaml
version: 2
experiment:
  experiment_id: runs/pg
  environment: {name: bos-pd, steps: 10}
  seeds: [0, 1, 2, 3]
  episodes: 400
  algorithms: [pg_selfish, pg_utilitarian, pg_fair]
  self_play_training_schemes: [independent]
agents:
  pg_selfish: {discount: 0.5}
  pg_utilitarian: {discount: 0.5, welfare: utilitarian}
  pg_fair:
    discount: 0.5
    welfare: {kind: inequity-aversion, alpha: 0, beta: 1, decay: 0.5}
