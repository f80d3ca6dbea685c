# The short version of Barrage Stratego by self-play. About two minutes on one core.
#   selfplay train experiments/barrage.yaml
#   selfplay match runs/barrage barrage-scripted --games 10000
version: 2
experiment:
  experiment_id: runs/barrage
  environment: barrage
  episodes: 350000
  checkpoints: 4
  baselines: [random, barrage-scripted]
  seeds: [0]
  algorithms: [ppo]
  self_play_training_schemes: [naive]
agents:
  ppo:
    network: {width: 128}
    games_per_iteration: 1024
    batch_size: 4096
    learning_rate: 0.002
    adam_beta1: 0.9
    discount: 0.97  # it is a race to the flag
    gae_lambda: 0.5  # and much of the result is luck, which a short trace leaves out
    normalise_advantages: true
    entropy_weight: 0.05
    final_regularisation: 0.05
    barrier: 0
    anchor_weight: 0
    averaging: 0.05
