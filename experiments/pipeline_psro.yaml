# Pipeline PSRO on Leduc poker with the paper's learner and freeze rule, beside our defaults.
#   selfplay train experiments/pipeline_psro.yaml --workers 2
version: 2
experiment:
  experiment_id: runs/pipeline_psro
  environment: leduc
  time: 2m
  seeds: [0]
  algorithms: [ppo, sac_paper]
  self_play_training_schemes: [pipeline-psro, pipeline-psro_paper]
agents:
  sac_paper:
    memory: 20000
    batch_size: 1024
    discount: 1
    tau: 0.01
    learning_rate: 0.01
    final_learning_rate: 1
    alpha_learning_rate: 0.01
    entropy_target: 0.2  # while a level waits
    final_entropy_target: 0  # once it is the lowest
self_play_training_schemes:
  pipeline-psro_paper:
    # Kuhn: refresh 10000; delay 18750, interval 6250, minimum 25000.
    # Barrage: refresh 1500000; delay 1000000, interval and minimum 3000000, threshold 0.03; with
    # from_meta_nash and a payoff_noise of 0.01.
    refresh: 15000
    freeze: {unit: steps, delay: 33750, interval: 11250, minimum: 45000, threshold: 0.01}
    from_meta_nash: false
    meta_solver: fictitious-play
