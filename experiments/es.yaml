# Plain evolution strategies beside PPO, as the baseline for ppo_evolution.yaml.
#   selfplay train experiments/es.yaml
version: 2
experiment:
  experiment_id: runs/es
  environment: tictactoe
  episodes: 100000
  seeds: [0]
  algorithms: [es, ppo]
  self_play_training_schemes: [naive]
