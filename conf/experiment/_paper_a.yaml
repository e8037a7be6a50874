# @package _global_
defaults:
  - override /data: hasoc_marathi
  - override /head: cls

source: hasoc_hindi
source_split: paper
data:
  batch_size: 16
  long_texts: cut
rates:
  lora: 2e-4
optimizer:
  weight_decay: 0.01
schedule:
  shape: constant
  warmup: 0.1
trainer:
  max_epochs: 5
