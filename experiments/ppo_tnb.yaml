# Three learners in turn, each rewarded for differing from those before. Watch Training/novelty.
#   selfplay train experiments/ppo_tnb.yaml
version: 2
experiment:
  experiment_id: runs/ppo_tnb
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
      tnb: {threshold: 1}
self_play_training_schemes:
  succession: {generations: 3}
