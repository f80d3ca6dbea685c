# A critic that attends to the other seat, and so sees its card. Compare
# Training/explained_variance with Training/explained_variance_alone.
#   selfplay train experiments/ppo_transformer_critic.yaml
version: 2
experiment:
  experiment_id: runs/ppo_transformer_critic
  environment: kuhn
  episodes: 50000
  seeds: [0]
  algorithms: [ppo]
  self_play_training_schemes: [naive]
agents:
  ppo:
    extensions:
      transformer-critic: {embedding: 128, heads: 8, width: 256}
