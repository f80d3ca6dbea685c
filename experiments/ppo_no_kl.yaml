# PPO with clipping alone: no KL term, barrier or entropy bonus. Watch Training/entropy fall.
#   selfplay train experiments/ppo_no_kl.yaml
version: 2
experiment:
  experiment_id: runs/ppo_no_kl
  environment: tictactoe
  episodes: 60000
  seeds: [0]
  algorithms: [ppo]
  self_play_training_schemes: [naive]
agents:
  ppo:
    extensions: [no-kl]
