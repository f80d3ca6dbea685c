# PPO-ES: every four iterations the members are ranked, and their common weights take a step.
# It needs members that come to differ, hence the few games and the high learning rate.
#   selfplay train experiments/ppo_evolution.yaml
version: 2
experiment:
  experiment_id: runs/ppo_evolution
  environment: bos
  episodes: 3840
  seeds: [0]
  algorithms: [ppo]
  self_play_training_schemes: [naive]
agents:
  ppo:
    games_per_iteration: 16
    network: {body: mlp, width: 16, depth: 1}
    optimiser: adam
    adam_beta1: 0
    epochs: 1
    learning_rate: 0.1
    final_learning_rate: 1
    members: 4
    extensions:
      evolution: {interval: 2560, rate: 0.03}
