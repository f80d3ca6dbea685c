# Train until the learner scores 0.8 against given opponents, or for 300,000 games.
#   selfplay train experiments/fixed_opponents.yaml
# An opponent is random, mcts:N, a run, a .pt file or a folder of them:
#   selfplay train experiments/fixed_opponents.yaml --out runs/mine --set scheme.opponents=my_players
version: 2
experiment:
  experiment_id: runs/fixed_opponents
  environment: connect4
  episodes: 300000
  seeds: [0]
  algorithms: [ppo]
  self_play_training_schemes: [fixed]
self_play_training_schemes:
  fixed:
    opponents: [random, "mcts:20"]
    desired_winrate: 0.8
    training_episodes: 10000
    benchmarking_episodes: 400
