# A team of four that shares its samples and seeks diversity. Watch Training/diversity.
#   selfplay train experiments/ppo_dice_diversity.yaml
version: 2
experiment:
  experiment_id: runs/ppo_dice_diversity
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
      dice-diversity: {delay: 0.005}
