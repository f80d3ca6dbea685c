# Three learners in turn, whose episodes end early if they play like an earlier one.
# Watch Training/share_cut.
#   selfplay train experiments/ppo_interior.yaml
version: 2
experiment:
  experiment_id: runs/ppo_interior
  environment: bos
  episodes: 9600
  seeds: [0]
  algorithms: [ppo]
  self_play_training_schemes: [succession]
agents:
  ppo:
    games_per_iteration: 64
    optimiser: adam
    extensions:
      interior-differentiation: {start: 5, threshold: 0.5}
self_play_training_schemes:
  succession: {generations: 3}
