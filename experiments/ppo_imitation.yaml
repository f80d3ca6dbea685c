# Copy a search for 20 iterations, then go on by PPO. To copy saved games, write
# `games: FILE.jsonl`, from `selfplay match --save-games`, in place of `expert`.
#   selfplay train experiments/ppo_imitation.yaml
version: 2
experiment:
  experiment_id: runs/ppo_imitation
  environment: tictactoe
  episodes: 20000
  seeds: [0]
  algorithms: [ppo]
  self_play_training_schemes: [naive]
agents:
  ppo:
    games_per_iteration: 256
    epochs: 4
    extensions:
      imitation: {expert: "mcts:50", iterations: 20, weight: 1}
