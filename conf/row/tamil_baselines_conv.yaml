# @package _global_
defaults:
  - override /encoder: muril
  - override /adapter: frozen
  - override /head: conv

data:
  max_length: 64
  long_texts: cut
head:
  dropout: 0.2
schedule:
  shape: constant
  warmup: 0.0
trainer:
  max_epochs: 25
early_stopping:
  patience: null
  restore_best: false
