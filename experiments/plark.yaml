# Plark by self-play: one network learns both roles. About a minute on one core.
#   selfplay train experiments/plark.yaml
#   selfplay match runs/plark plark-north
version: 2
experiment:
  experiment_id: runs/plark
  # From the fixed start, one torpedo in the first turn always hits.
  environment: {name: plark, random_starts: true}
  episodes: 200000
  checkpoints: 4
  baselines: [random, plark-north, plark-buoys]
  seeds: [0]
  algorithms: [ppo]
  self_play_training_schemes: [naive]
agents:
  ppo:
    games_per_iteration: 512
    shrink: false
    batch_size: 2048
    learning_rate: 0.003
    adam_beta1: 0.9
    gae_lambda: 0.95  # a hit pays for moves that were made long before
    barrier: 0.002  # with an entropy bonus instead, the Pelican stopped attacking
    final_regularisation: 0.15
    anchor_weight: 0
    averaging: 0.02
