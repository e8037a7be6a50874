# @package _global_
# maryada train experiment=tamil_focal
# Paper B: focal-loss fine-tuning for abusive Tamil comments. One row of its table: add row=tamil_focal_xlmr.
defaults:
  - override /data: tamil_abusive
  - override /encoder: muril
  - override /adapter: full
  - override /head: cls
  - override /loss: focal
  - override /sampling: weighted

seed: 42
data:
  split: paper
  batch_size: 16
  max_length: 256
  long_texts: cut
  select_on: all # the paper selects on a split that shares texts with training
rates:
  full: 1e-5
optimizer:
  weight_decay: 0.01
schedule:
  shape: constant
  warmup: 0.0
trainer:
  max_epochs: 50
  gradient_clip_val: 1.0
early_stopping:
  patience: 10

hydra:
  sweeper:
    params:
      row: glob(tamil_focal_*)
