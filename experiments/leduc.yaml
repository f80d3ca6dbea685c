# Leduc poker by regularised PPO. The yardstick is exact exploitability.
#   selfplay train experiments/leduc.yaml
version: 2
experiment:
  experiment_id: runs/leduc
  environment: leduc
  time: 2m
  seeds: [0]
  algorithms: [ppo]
  self_play_training_schemes: [naive]
