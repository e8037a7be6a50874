# @package _global_
# maryada train search=tpe data=NAME
# Optuna's model-based search, which needs the `search` extra. It is seeded, so the same command repeats the same
# trials and skips the finished ones.
defaults:
  - override /hydra/sweeper: optuna

test: false

hydra:
  sweeper:
    direction: maximize
    n_trials: 20
    n_jobs: 1
    sampler:
      seed: 0
      n_startup_trials: 8
    params:
      optimizer.lr: tag(log, interval(5e-5, 1e-3))
      adapter.r: choice(8, 16, 32)
      adapter.alpha: choice(16, 32, 64)
      schedule.warmup: choice(0.0, 0.1)
      head: choice(standardised, mean, cls)
