# amTFT under two welfares. Each does well with its own kind, and badly with the other.
#   selfplay train experiments/amtft.yaml
version: 2
experiment:
  experiment_id: runs/amtft
  environment: asymmetric-bos
  seeds: [0, 1, 2, 3]
  episodes: 1600
  algorithms: [amtft_utilitarian, amtft_fair]
  self_play_training_schemes: [naive]  # one learner holds the policies of both seats
  cross_play:
    games: 5
    game: {steps: 100}
    keep_above: {amtft_utilitarian: 3.2}  # leaves out pairs that settled on the smaller sum
agents:
  amtft_utilitarian: {welfare: utilitarian}
  amtft_fair: {welfare: inequity-aversion}
