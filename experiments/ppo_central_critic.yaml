# A centralised critic on the two-step game. Each seat can earn 4; 3.5 is a local optimum.
#   selfplay train experiments/ppo_central_critic.yaml
version: 2
experiment:
  experiment_id: runs/ppo_central_critic
  environment: two-step
  episodes: 15360
  seeds: [0, 1, 2]
  algorithms: [ppo]
  self_play_training_schemes: [naive]
agents:
  ppo:
    games_per_iteration: 128
    network: {width: 32, depth: 1}
    optimiser: adam
    epochs: 2
    learning_rate: 0.02
    final_learning_rate: 1
    # The safe branch wins at first. Entropy keeps the other in play until both seats have learned it.
    entropy_weight: 0.6
    final_regularisation: 0.005
    normalise_advantages: false
    extensions: [central-critic]
