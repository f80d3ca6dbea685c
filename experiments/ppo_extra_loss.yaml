# A team of four whose members are paid for standing apart. Watch Training/distance.
#   selfplay train experiments/ppo_extra_loss.yaml
version: 2
experiment:
  experiment_id: runs/ppo_extra_loss
  environment: bos
  episodes: 6400
  seeds: [0]
  algorithms: [ppo]
  self_play_training_schemes: [naive]
agents:
  ppo:
    games_per_iteration: 64
    optimiser: adam
    members: 4
    extensions:
      extra-loss: {alpha: 0.5, over_peers: mean}
